/** The programs through which git in a sandbox asks the process outside, which has the credentials. */
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { describeError } from "../../protocol/text.ts";
import type { GitReplies, GitRequest, Source } from "./git-protocol.ts";

/** Sends a request from inside the sandbox. It rejects with the cause if the request is refused or fails. */
export type SendRequest = <Request extends GitRequest>(request: Request) => Promise<GitReplies[Request["kind"]]>;

/** For each option of git's that deepens or shortens the history, the flag of `git fetch-pack`. */
const SHALLOW_FLAGS: Readonly<Record<string, string>> = {
  depth: "--depth",
  "deepen-since": "--shallow-since",
  "deepen-not": "--shallow-exclude",
};
const OTHER_OPTIONS = [
  "deepen-relative",
  "dry-run",
  "cas",
  "force-if-includes",
  "filter",
  "object-format",
  "update-shallow",
];

/**
 * A git remote helper, which runs in the sandbox: see gitremote-helpers(7). It passes each list, fetch and push on to
 * the process outside.
 */
export async function runRemoteHelper(source: Source, send: SendRequest): Promise<void> {
  const options = new Map<string, string>();
  const batch: string[] = [];
  const reply = (lines: readonly string[]): void => void process.stdout.write(`${[...lines, ""].join("\n")}\n`);
  for await (const line of createInterface({ input: process.stdin })) {
    const [command, name = "", ...rest] = line.split(" ");
    if (command === "capabilities") reply(["fetch", "push", "option", "object-format"]);
    else if (command === "option") {
      options.set(name, rest.join(" "));
      process.stdout.write(name in SHALLOW_FLAGS || OTHER_OPTIONS.includes(name) ? "ok\n" : "unsupported\n");
    } else if (command === "list") reply(await send({ kind: "list", source, isForPush: name === "for-push" }));
    else if (command === "fetch" || command === "push") batch.push(line);
    else if (batch.length === 0) return;
    else {
      const isFetch = batch[0]?.startsWith("fetch ");
      const args = batch.splice(0).map((each) => each.split(" ")[1] ?? "");
      reply(
        isFetch
          ? await fetch(source, send, args, options)
          : await push(source, send, args, options.get("dry-run") === "true"),
      );
    }
  }
}

function git(...args: string[]): string {
  return execFileSync("git", args, { encoding: "utf8" }).trimEnd();
}

async function fetch(source: Source, send: SendRequest, wanted: string[], options: Map<string, string>): Promise<[]> {
  const flags = Object.entries(SHALLOW_FLAGS).flatMap(([name, flag]) =>
    options.has(name) ? `${flag}=${options.get(name)}` : [],
  );
  const depth = Number(options.get("depth") ?? (flags.length > 0 ? 2 ** 31 - 1 : 0));
  const isRelative = options.get("deepen-relative") === "true";
  const ids = [...new Set(wanted)];
  const store = await send({ kind: "fetch", source, ids, depth: depth + Number(isRelative) });
  if (flags.length === 0 && borrowsFrom(store)) return [];
  const args = ["fetch-pack", "--stdin", "--quiet", "--no-progress", "--update-shallow", ...flags];
  const { status } = spawnSync(
    "git",
    ["-c", "protocol.file.allow=always", ...args, ...(isRelative ? ["--deepen-relative"] : []), store],
    {
      input: `${ids.join("\n")}\n`,
      stdio: ["pipe", "ignore", "inherit"],
    },
  );
  if (status !== 0) throw new Error("the objects could not be copied into the repository");
  return [];
}

/** A worktree sees the store's objects as soon as they are there. */
function borrowsFrom(store: string): boolean {
  try {
    const alternates = readFileSync(git("rev-parse", "--git-path", "objects/info/alternates"), "utf8");
    return realpathSync(alternates.split("\n")[0] ?? "") === realpathSync(join(store, "objects"));
  } catch {
    return false;
  }
}

async function push(source: Source, send: SendRequest, refspecs: string[], isDryRun: boolean): Promise<string[]> {
  const results: string[] = [];
  for (const refspec of refspecs) {
    const [from = "", ref = ""] = refspec.replace(/^\+/, "").split(":");
    try {
      const printed = isDryRun
        ? ""
        : await send({ kind: "push", source, ref, commit: from && git("rev-parse", `${from}^{commit}`) });
      if (printed) console.error(printed);
      results.push(`ok ${ref}`);
    } catch (error) {
      results.push(`error ${ref} ${describeError(error).replace(/\s+/g, " ")}`);
    }
  }
  return results;
}

interface LfsMessage {
  readonly event: "init" | "download" | "upload" | "terminate";
  readonly oid: string;
  readonly size: number;
}

/** A custom transfer agent for git-lfs, which runs in the sandbox. It has the process outside download each object. */
export async function runLfsAgent(send: SendRequest): Promise<void> {
  let folder: string | undefined;
  async function download({ oid, size }: LfsMessage): Promise<{ path: string }> {
    // git-lfs moves the file into its store, so it must be on the same file system.
    folder ??= /^TempDir=(.*)$/m.exec(execFileSync("git", ["lfs", "env"], { encoding: "utf8" }))?.[1] ?? ".";
    mkdirSync(folder, { recursive: true });
    const path = join(folder, `${oid}-${process.pid}`);
    copyFileSync(await send({ kind: "lfs", id: oid, size }), path);
    return { path };
  }
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line) as LfsMessage;
    if (message.event === "terminate") return;
    // An upload comes from the pre-push hook, before anyone has agreed. The push outside uploads the objects.
    const result =
      message.event === "download"
        ? await download(message).catch((error: unknown) => ({ error: { code: 1, message: describeError(error) } }))
        : {};
    console.log(JSON.stringify(message.event === "init" ? {} : { event: "complete", oid: message.oid, ...result }));
  }
}

/** Take the place of gpg and ssh-keygen for git in the sandbox. The keys stay outside. Each returns its exit code. */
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
