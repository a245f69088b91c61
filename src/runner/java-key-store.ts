import { createHash } from "node:crypto";

// The JKS format, which every JDK reads as its trust store whatever its default type is.

const MAGIC = 0xfeedfeed;
const VERSION = 2;
const TRUSTED_CERTIFICATE = 2;
/** The JDK's own store has this password. It protects nothing. */
const PASSWORD = "changeit";
const DIGEST_SALT = "Mighty Aphrodite";

const [BEGIN, END] = ["-----BEGIN CERTIFICATE-----", "-----END"];
const HEAD_BYTES = 12;

/** A store that trusts each certificate in a PEM bundle. Each start makes one, so it is one pass. */
export function javaKeyStore(pem: string): Buffer {
  const blocks = pem.split(BEGIN).filter((block, index) => index > 0 && block.includes(END));
  // An entry's head is shorter than the two marks of its PEM.
  const store = Buffer.alloc(HEAD_BYTES + pem.length);
  const view = new DataView(store.buffer, store.byteOffset);
  let at = 0;
  const integer = (value: number): void => {
    view.setUint32(at, value);
    at += 4;
  };
  const text = (ascii: string): void => {
    view.setUint16(at, ascii.length);
    at += 2 + store.write(ascii, at + 2, "latin1");
  };
  for (const value of [MAGIC, VERSION, blocks.length]) integer(value);
  for (const [index, block] of blocks.entries()) {
    integer(TRUSTED_CERTIFICATE);
    text(`root-${index}`);
    at += 8; // When it was added.
    text("X.509");
    const size = store.write(block.slice(0, block.indexOf(END)), at + 4, "base64");
    integer(size);
    at += size;
  }
  const body = store.subarray(0, at);
  const password = Buffer.from(PASSWORD, "utf16le").swap16();
  const digest = createHash("sha1").update(password).update(DIGEST_SALT).update(body).digest();
  return Buffer.concat([body, digest]);
}
