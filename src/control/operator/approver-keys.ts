import { createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
import { join, resolve } from "node:path";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import { keyIdOf, readOrCreatePrivateKey } from "../../evidence/keys.ts";
import { decodeText } from "../../manifest/decode-text.ts";
import { readBytes, readText } from "../../manifest/read-bytes.ts";
import type { Home } from "../../store/home.ts";
import { writeAtomically } from "./stored.ts";

export type TrustedKey = { file: string } & (
  { ok: true; key: KeyObject; keyId: string } | { ok: false; why: string }
);

export interface ApproverKey {
  privateKey: KeyObject;
  keyId: string;
  publicKeyFile: string;
}

/** Enough of a key's id to tell keys apart in a file name or a message. */
export function shortId(keyId: string): string {
  return keyId.slice(0, 16);
}

/** Never rejects: a key that cannot be read approves nothing, and is reported where it matters. */
export async function readTrustedKey(file: string): Promise<TrustedKey> {
  try {
    const pem = await readText(file);
    if (pem.includes("PRIVATE KEY")) throw new Error("it is a private key");
    const key = parseKey(createPublicKey, pem);
    return { file, ok: true, key, keyId: keyIdOf(key) };
  } catch (error) {
    return { file, ok: false, why: messageOf(error) };
  }
}

/** Reads `keyFile`, or else the home's own key, which is made at first use. Writes the public half. */
export async function loadApproverKey(home: Home, keyFile?: string): Promise<ApproverKey> {
  const own = join(home.keys, "approver.key");
  const file = resolve(keyFile ?? own);
  let privateKey: KeyObject;
  try {
    const bytes = await (keyFile === undefined ? readOrCreatePrivateKey(own) : readBytes(file));
    privateKey = parseKey(createPrivateKey, decodeText(bytes));
  } catch (cause) {
    throw new FumehoodError("bad-key", `cannot sign with ${file}: ${messageOf(cause)}`, {
      cause,
      hint: "Give a private key such as `openssl genpkey -algorithm ed25519` makes.",
    });
  }
  const publicKey = createPublicKey(privateKey);
  const keyId = keyIdOf(publicKey);
  const name = file === own ? "approver.pub" : `approver-${shortId(keyId)}.pub`;
  const publicKeyFile = join(home.keys, name);
  await writeAtomically(publicKeyFile, publicKey.export({ type: "spki", format: "pem" }));
  return { privateKey, keyId, publicKeyFile };
}

function parseKey(create: (pem: string) => KeyObject, pem: string): KeyObject {
  // OpenSSL would ask for the passphrase on the terminal, and block until it came.
  if (pem.includes("ENCRYPTED")) throw new Error("it has a passphrase");
  let key: KeyObject;
  try {
    key = create(pem);
  } catch (cause) {
    throw new Error("it is not that kind of key in PEM", { cause });
  }
  if (key.asymmetricKeyType !== "ed25519") throw new Error("it is not an Ed25519 key");
  return key;
}
