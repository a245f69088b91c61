import { X509Certificate } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { normaliseDestination } from "../../manifest/host-name.ts";
import { RUNS } from "../../policy/testing/arbitraries.ts";
import { createKey, leafCertificate, rootCertificate } from "./certificate.ts";

test("OpenSSL reads a certificate for any name, address and term", () => {
  const issuer = { commonName: "Test", key: createKey() };
  const { publicKey } = new X509Certificate(rootCertificate(issuer));
  const labels = fc.array(fc.stringMatching(/^[a-z\d]{1,60}$/, { size: "max" }), { maxLength: 4 });
  const names = labels.map((it) => [...it, "test"].join("."));
  const hosts = fc
    .oneof(names, fc.ipV4(), fc.ipV6())
    .map(normaliseDestination)
    .filter((it) => it !== null);
  const property = fc.property(hosts, fc.nat(20_000), (host, ahead) => {
    const terms = { usage: "serverAuth", days: { back: 1, ahead } } as const;
    const leaf = new X509Certificate(leafCertificate(issuer, host, issuer.key, terms));
    expect(leaf.verify(publicKey)).toBe(true);
    expect(host.endsWith("test") ? leaf.checkHost(host) : leaf.checkIP(host)).toBe(host);
    const days = (Date.parse(leaf.validTo) - Date.parse(leaf.validFrom)) / 86_400_000;
    expect(Math.round(days)).toBe(ahead + 1);
  });
  fc.assert(property, { ...RUNS, numRuns: 50 });
});
