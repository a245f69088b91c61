import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { AwsClient } from "aws4fetch";
import { freePort, LOOPBACK } from "../../src/fleet/servers/ports.ts";
import { condaPackages } from "../../scripts/outside.js";
import { serverForFile } from "./servers.ts";

/** A real S3-compatible server for the tests of a file, with a bucket that has Object Lock. */
export async function minioForFile() {
  const address = `${LOOPBACK}:${await freePort()}`;
  const keys = { accessKeyId: "tester", secretAccessKey: randomBytes(16).toString("hex") };
  const program = join(await condaPackages("minio-server=2025.01.20.14.49.07"), "bin/minio");
  const client = new AwsClient({ ...keys, service: "s3", region: "us-east-1", retries: 0 });
  const bucket = `http://${address}/evidence`;
  const create = { method: "PUT", headers: { "x-amz-bucket-object-lock-enabled": "true" } };
  await serverForFile(async (folder) => ({
    name: "minio",
    argv: [program, "server", "--quiet", "--address", address, folder],
    env: {
      ...{ PATH: process.env.PATH, HOME: `${folder}-home` },
      ...{ MINIO_ROOT_USER: keys.accessKeyId, MINIO_ROOT_PASSWORD: keys.secretAccessKey },
      ...{ MINIO_UPDATE: "off", MINIO_BROWSER: "off" },
    },
    log: `${folder}.log`,
    isReady: async () => (await client.fetch(bucket, create).catch(() => null))?.ok ?? false,
  }));
  return { bucket, client, ...keys };
}
