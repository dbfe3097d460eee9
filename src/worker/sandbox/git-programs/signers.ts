/** Take the place of gpg and ssh-keygen for git in the sandbox. The keys stay outside. Each returns its exit code. */
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import type { SendRequest } from "../git-protocol.ts";

export async function runGpg(format: "openpgp" | "x509", args: readonly string[], send: SendRequest): Promise<number> {
  const payload = (await buffer(process.stdin)).toString("base64");
  const signatureFile = args.includes("--verify") ? args[args.indexOf("--verify") + 1] : undefined;
  const { stdout, stderr, exitCode } = await (signatureFile === undefined
    ? send({ kind: "sign", format, payload })
    : send({ kind: "verify", format, payload, signature: readFileSync(signatureFile, "base64") }));
  process.stdout.write(stdout);
  process.stderr.write(stderr);
  return exitCode;
}

export async function runSshKeygen(args: readonly string[], send: SendRequest): Promise<number> {
  // Checking a signature needs no secret.
  if (args[1] !== "sign") return spawnSync("ssh-keygen", args, { stdio: "inherit" }).status ?? 1;
  const file = args.at(-1) ?? "";
  const { stdout, stderr, exitCode } = await send({
    kind: "sign",
    format: "ssh",
    payload: readFileSync(file, "base64"),
  });
  if (exitCode === 0) writeFileSync(`${file}.sig`, stdout);
  process.stderr.write(stderr);
  return exitCode;
}
