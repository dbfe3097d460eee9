/** Clones a repository, and recognises the folders that were made this way. */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { sendSignal } from "../../host/processes.ts";
import { ENV } from "./program.ts";

const TIMEOUT_MINUTES = 60;

/** Nobody is at the machine, so neither git nor ssh may open a window to ask for a password. */
const NO_PROMPTS = { GIT_ASKPASS: "", SSH_ASKPASS_REQUIRE: "never", GCM_INTERACTIVE: "never", LC_ALL: "C" };

/** The mark is in git's own configuration, which the repository's content cannot supply or replace. */
const MARK = { setting: "tiller.cloned=true", pattern: /^\[tiller\]\s+cloned = true$/m };

const PROGRESS = /^(?:remote: )?([A-Z][a-z]+ [a-z]+): +(\d+%)/;

const FIXES: readonly (readonly [RegExp, string])[] = [
  [/Host key verification failed/, "Connect to that host once with ssh on the machine, or use the https address."],
  [/Permission denied \(/, "Give the machine an ssh key for that host, or use the https address."],
  [
    /could not read (Username|Password)|Authentication failed/,
    "Check the address. If the repository is private, sign in on the machine, as with `gh auth login`.",
  ],
];

export interface CloneOptions {
  readonly signal: AbortSignal;
  readonly env: Readonly<Record<string, string>>;
  /** Gets a text such as "Receiving objects: 40%". */
  onProgress(text: string): void;
}

/** `url` must come from `parseCloneUrl`. After a failure, `folder` may exist, and nothing writes to it any more. */
export async function cloneRepository(url: string, folder: string, options: CloneOptions): Promise<void> {
  options.signal.throwIfAborted();
  const child = execa("git", ["clone", "--progress", "--config", MARK.setting, "--", url, folder], {
    cwd: dirname(folder),
    env: { ...ENV, ...NO_PROMPTS, ...options.env },
    stdin: "ignore",
    reject: false,
    // A detached process has no terminal to prompt on, and leads a group that includes ssh and git's helpers.
    detached: true,
  });
  const timeout = AbortSignal.timeout(TIMEOUT_MINUTES * 60_000);
  const signal = AbortSignal.any([options.signal, timeout]);
  const kill = (): void => {
    if (child.pid) sendSignal(-child.pid, "SIGKILL");
  };
  signal.addEventListener("abort", kill);
  child.stderr.on("data", (chunk: Buffer) => {
    const latest = String(chunk)
      .split(/[\r\n]/)
      .findLast((line) => PROGRESS.test(line));
    if (latest) options.onProgress(PROGRESS.exec(latest)?.slice(1).join(": ") ?? "");
  });
  const { failed, code, stderr } = await child;
  signal.removeEventListener("abort", kill);
  if (!failed) return;
  if (code === "ENOENT") throw new Error("git is not installed on the machine.");
  if (timeout.aborted)
    throw new Error(`The clone took over ${TIMEOUT_MINUTES} minutes. Clone it on the machine, and use /project add.`);
  const said = stderr.split(/[\r\n]+/).filter((line) => !PROGRESS.test(line) && !/^(Cloning into|hint:|$)/.test(line));
  const fix = FIXES.find(([pattern]) => pattern.test(stderr))?.[1] ?? "Check the address, and try again.";
  // The user's own git configuration can rewrite the address to one with a password.
  throw new Error(
    `git said: ${said
      .slice(-4)
      .join(" ")
      .replace(/\/\/[^/@\s]+@/g, "//")}\n${fix}`,
  );
}

/** The root of the clone that `folder` is in, or null unless `cloneRepository` made it. */
export function findCloneRoot(folder: string): string | null {
  try {
    if (MARK.pattern.test(readFileSync(join(folder, ".git", "config"), "utf8"))) return folder;
  } catch {
    // This folder is not the root of a repository.
  }
  return dirname(folder) === folder ? null : findCloneRoot(dirname(folder));
}
