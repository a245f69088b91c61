import { demand, isData } from "../contracts/runner-usage.ts";

/** Says what an option must be, if the value is not that. */
type Check = (value: unknown) => string | false;

const text: Check = (value) => typeof value !== "string" && "is a string";
const bytes: Check = (value) => !(Number(value) >= 0) && "is a number of bytes";
const callback: Check = (value) => !!value && typeof value !== "function" && "is a function";
const signal: Check = (value) =>
  value !== null && !("throwIfAborted" in Object(value)) && "is an AbortSignal";

/** Other libraries' options for a command. Programs may pass them, but must not count on them. */
const FOREIGN = { timeout: "use timeoutMs", envs: "use env", user: "set user in the manifest" };

const CHECKS = {
  create: { home: text, directory: text, signal },
  command: {
    env: (value) => (typeof value !== "object" || !value) && "is an object of strings",
    stdin: (value) =>
      !(value === true || isData(value) || Symbol.asyncIterator in Object(value)) &&
      "is a string, bytes, an async iterable of those, or true",
    maxOutputBytes: bytes,
    onStdout: callback,
    onStderr: callback,
    signal,
  },
  read: { maxBytes: bytes },
} satisfies Record<string, Record<string, Check>>;

/** What reaches a runner is checked there as well. */
export function checkOptions(kind: keyof typeof CHECKS, options: object): void {
  demand(typeof options === "object" && options !== null, "the options are an object");
  for (const [name, check] of Object.entries<Check>(CHECKS[kind])) {
    const value: unknown = Reflect.get(options, name);
    const complaint = value !== undefined && check(value);
    demand(!complaint, `${name} ${complaint}`);
  }
}

export function warningsAbout(options: object): string[] {
  return Object.entries(FOREIGN).flatMap(([name, instead]) =>
    Reflect.get(options, name) === undefined ? [] : `the option ${name} has no effect: ${instead}`,
  );
}
