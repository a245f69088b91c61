// Just enough DER (ITU-T X.690) to write a certificate. node:crypto can sign one but not encode
// it, and @peculiar/x509 takes about 300 ms to import, which is more than a whole run may take.
// Nothing here parses.

function element(tag: number, ...contents: Uint8Array[]): Buffer {
  const body = Buffer.concat(contents);
  const digits = base(256, body.length);
  const length = body.length < 0x80 ? digits : [0x80 | digits.length, ...digits];
  return Buffer.concat([Buffer.of(tag, ...length), body]);
}

export const TRUE = element(0x01, Buffer.of(0xff));

export const sequence = (...items: Uint8Array[]): Buffer => element(0x30, ...items);
export const setOf = (item: Uint8Array): Buffer => element(0x31, item);
export const octets = (bytes: Uint8Array): Buffer => element(0x04, bytes);
export const utf8 = (text: string): Buffer => element(0x0c, Buffer.from(text));
export const explicit = (tag: number, item: Uint8Array): Buffer => element(0xa0 | tag, item);
export const implicit = (tag: number, bytes: Uint8Array): Buffer => element(0x80 | tag, bytes);

/** `bytes` is big-endian two's complement, in its shortest form. */
export const integer = (bytes: Uint8Array): Buffer => element(0x02, bytes);

export function bits(bytes: Uint8Array, unusedBits = 0): Buffer {
  return element(0x03, Buffer.of(unusedBits), bytes);
}

export function oid(dotted: string): Buffer {
  const [first = 0, second = 0, ...rest] = dotted.split(".").map(Number);
  const bytes = [40 * first + second, ...rest].flatMap((arc) =>
    base(128, arc).map((digit, index, all) => (index < all.length - 1 ? 0x80 | digit : digit)),
  );
  return element(0x06, Buffer.from(bytes));
}

/** RFC 5280, section 4.1.2.5: UTCTime through 2049, and GeneralizedTime after. */
export function time(date: Date): Buffer {
  const text = date.toISOString().replace(/[-:T]|\.\d+/g, "");
  return date.getUTCFullYear() < 2050
    ? element(0x17, Buffer.from(text.slice(2)))
    : element(0x18, Buffer.from(text));
}

function base(radix: number, value: number): number[] {
  return value < radix ? [value] : [...base(radix, Math.floor(value / radix)), value % radix];
}
