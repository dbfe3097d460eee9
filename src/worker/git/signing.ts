/** Signs commits and tags for a sandbox, with the program and the key of the user's own configuration. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { INTERNAL_ENVIRONMENT } from "../../host/process-family.ts";
import type { GitLayout } from "./layout.ts";
import { gitOutside, type GitSetting } from "./outside.ts";
import { readUserSettings, valueOf } from "./user-settings.ts";

/** GPG and agents such as 1Password's may open a prompt on the machine, where nobody is. */
const TIMEOUT_SECONDS = 30;
const COMMIT_OR_TAG =
  /^(tree [\da-f]{40,64}\n(parent [\da-f]{40,64}\n)*author .*\ncommitter |object [\da-f]{40,64}\ntype \w+\ntag )/;

export type SignatureFormat = "openpgp" | "x509" | "ssh";

/** What the signing program printed, which git in the sandbox reads as if it had run that program itself. */
export interface ProgramOutput {
  readonly stdout: string;
  readonly stderr: string;
  readonly exitCode: number;
}

function programOf(settings: readonly GitSetting[], format: SignatureFormat): string {
  const usual = { openpgp: valueOf(settings, "gpg.program") ?? "gpg", x509: "gpgsm", ssh: "ssh-keygen" }[format];
  return valueOf(settings, `gpg.${format}.program`) ?? usual;
}

export async function sign(layout: GitLayout, format: SignatureFormat, payload: Buffer): Promise<ProgramOutput> {
  if (!COMMIT_OR_TAG.test(payload.toString("latin1"))) throw new Error("only commits and tags can be signed here.");
  const { all } = await readUserSettings(layout);
  const key = (valueOf(all, "gpg.format") ?? "openpgp") === format ? valueOf(all, "user.signingkey") : undefined;
  const program = programOf(all, format);
  if (format !== "ssh") {
    const identity = (await gitOutside(layout.root, ["var", "GIT_COMMITTER_IDENT"])).replace(/>.*/, ">");
    return run(program, ["--status-fd=2", "-bsau", key ?? identity], payload);
  }
  const command = valueOf(all, "gpg.ssh.defaultkeycommand");
  const chosen = key ?? (command && (await run("sh", ["-c", command])).stdout.split("\n")[0]);
  if (!chosen) throw new Error("the project's git configuration on the machine names no SSH key to sign with.");
  return withScratchFolder(async (scratch) => {
    const [keyFile, file] = [join(scratch, "key"), join(scratch, "payload")];
    const isLiteral = /^(key::|ssh-|ecdsa-|sk-)\S* /.test(chosen);
    if (isLiteral) writeFileSync(keyFile, chosen.replace(/^key::/, ""), { mode: 0o600 });
    writeFileSync(file, payload);
    const path = isLiteral ? keyFile : chosen.replace(/^~(?=\/)/, homedir());
    const output = await run(program, ["-Y", "sign", "-n", "git", "-f", path, file]);
    return output.exitCode === 0 ? { ...output, stderr: "", stdout: readFileSync(`${file}.sig`, "utf8") } : output;
  });
}

/** The user's keyring is hidden from the sandbox, although checking a signature needs only its public keys. */
export async function verify(
  layout: GitLayout,
  format: Exclude<SignatureFormat, "ssh">,
  payload: Buffer,
  signature: Buffer,
): Promise<ProgramOutput> {
  const program = programOf((await readUserSettings(layout)).all, format);
  // Fetching an unknown key would let the signature choose a host to connect to.
  const flags = format === "openpgp" ? ["--keyid-format=long", "--no-auto-key-retrieve"] : [];
  return withScratchFolder((scratch) => {
    writeFileSync(join(scratch, "signature"), signature);
    return run(program, [...flags, "--status-fd=1", "--verify", join(scratch, "signature"), "-"], payload);
  });
}

async function run(program: string, args: readonly string[], input: Buffer | string = ""): Promise<ProgramOutput> {
  const { stdout, stderr, exitCode, timedOut, code } = await execa(program, args, {
    cwd: "/",
    input,
    env: INTERNAL_ENVIRONMENT,
    timeout: TIMEOUT_SECONDS * 1000,
    stripFinalNewline: false,
    reject: false,
    // A detached process has no terminal on which to ask for a passphrase.
    detached: true,
  });
  if (code === "ENOENT") throw new Error(`${program} is not installed on the machine.`);
  if (timedOut)
    throw new Error(
      `${program} did not answer within ${TIMEOUT_SECONDS} s. It may be waiting for a passphrase or a confirmation: unlock the key on the machine.`,
    );
  return { stdout, stderr, exitCode: exitCode ?? 1 };
}

async function withScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "tiller-sign-"));
  return use(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}
