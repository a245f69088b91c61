import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { RUNS } from "../policy/testing/arbitraries.ts";
import { dhcpAnswers } from "./dhcp.ts";
import { planNetwork } from "./plan.ts";

// The warden reads a guest's DHCP request in C, outside the sandbox. This builds that code with a
// trap on each bad index, and with stdin and stdout in place of its socket.
const HARNESS = `
#include "devices.c"
ssize_t __wrap_recv(int fd, char *buffer, size_t size, int flags) {
  // Whatever is read past the datagram's end looks like a request.
  for (size_t i = 0; i < size; i++) buffer[i] = i % 2 ? DISCOVER : MESSAGE_TYPE;
  return fread(buffer, 1, size, stdin);
}
ssize_t __wrap_sendto(int fd, const void *data, size_t size, ...) { return write(1, data, size); }
int __wrap_socket(void) { return -1; }
int main(int count, char **arguments) { return open_dhcp(arguments), answer_dhcp(0), 0; }`;

const [OPTIONS, MESSAGE_TYPE, END] = [240, 53, 255];
const [offer, acknowledgement] = dhcpAnswers(planNetwork());
const ANSWERS: Record<number, string | undefined> = { 1: offer, 3: acknowledgement };
const folder = mkdtempSync(join(tmpdir(), "dhcp-"));
const program = join(folder, "answer");

beforeAll(() => {
  const flags = [
    ...["-O1", "-U_FORTIFY_SOURCE", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"],
    ...["-Wl,--wrap=recv,--wrap=sendto,--wrap=socket", `-I${import.meta.dirname}/../../native`],
  ];
  execFileSync("cc", [...flags, "-o", program, "-xc", "-"], { input: HARNESS });
});
afterAll(() => rmSync(folder, { recursive: true }));

const answerTo = (input: Buffer) =>
  execFileSync(program, [offer!, acknowledgement!], { input }).toString("hex");
const withIdOf = (request: Buffer, answer?: string) =>
  answer ? answer.slice(0, 8) + request.toString("hex", 4, 8) + answer.slice(16) : "";

const head = fc.uint8Array({ minLength: OPTIONS, maxLength: OPTIONS });
const otherOption = fc.oneof(
  fc.constant([0]),
  fc
    .tuple(fc.integer({ min: 1, max: END - 1 }), fc.uint8Array({ maxLength: 120, size: "max" }))
    .filter(([code]) => code !== MESSAGE_TYPE)
    .map(([code, value]) => [code, value.length, ...value]),
);

test("a request is answered by its type, unless it is cut off before that", () => {
  const options = fc.array(otherOption, { maxLength: 10 });
  const cut = fc.oneof(fc.constant(0), fc.nat(4), fc.nat(OPTIONS));
  const property = fc.property(head, options, fc.nat(4), cut, (head, options, type, cut) => {
    const whole = Buffer.from([...head, ...options.flat(), MESSAGE_TYPE, 1, type]);
    const request = whole.subarray(0, whole.length - cut);
    expect(answerTo(request)).toBe(cut === 0 ? withIdOf(request, ANSWERS[type]) : "");
  });
  fc.assert(property, RUNS);
});

test("any datagram gets silence, or an answer with nothing of its own but the id", () => {
  const byte = fc.oneof(fc.constantFrom(0, 1, 3, MESSAGE_TYPE, END), fc.nat(255));
  const property = fc.property(fc.array(byte, { maxLength: 1600, size: "max" }), (bytes) => {
    const request = Buffer.from(bytes);
    const allowed = [undefined, offer, acknowledgement].map((it) => withIdOf(request, it));
    expect(allowed).toContain(answerTo(request));
  });
  fc.assert(property, RUNS);
});
