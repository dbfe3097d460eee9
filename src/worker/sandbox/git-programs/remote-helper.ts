/**
 * A git remote helper, which runs in the sandbox: see gitremote-helpers(7). It passes each list, fetch and push on to the
 * process outside.
 */
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describeError } from "../../../protocol/text.ts";
import type { SendRequest, Source } from "../git-protocol.ts";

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
