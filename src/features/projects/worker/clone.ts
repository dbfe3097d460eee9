/** Clones a repository from an address that a person has typed. */
import { dirname } from "node:path";
import { execa } from "execa";
import { sendSignal } from "../../../host/processes.ts";
import { CLONE_MARK } from "../../../worker/git/layout.ts";
import { ENV } from "../../../worker/git/run.ts";

const TIMEOUT_MINUTES = 60;

/** Nobody is at the machine, so neither git nor ssh may open a window to ask for a password. */
const NO_PROMPTS = { GIT_ASKPASS: "", SSH_ASKPASS_REQUIRE: "never", GCM_INTERACTIVE: "never", LC_ALL: "C" };

const PROGRESS = /^(?:remote: )?([A-Z][a-z]+ [a-z]+): +(\d+%)/;

const FIXES: readonly (readonly [RegExp, string])[] = [
  [/Host key verification failed/, "Connect to that host once with ssh on the machine, or use the https address."],
  [/Permission denied \(/, "Give the machine an ssh key for that host, or use the https address."],
  [
    /could not read (Username|Password)|Authentication failed/,
    "Check the address. If the repository is private, sign in on the machine, as with `gh auth login`.",
  ],
];

interface CloneOptions {
  readonly signal: AbortSignal;
  readonly env: Readonly<Record<string, string>>;
  /** Gets a text such as "Receiving objects: 40%". */
  onProgress(text: string): void;
}

/** `url` must come from `parseCloneUrl`. After a failure, `folder` may exist, and nothing writes to it any more. */
export async function cloneRepository(url: string, folder: string, options: CloneOptions): Promise<void> {
  options.signal.throwIfAborted();
  const child = execa("git", ["clone", "--progress", "--config", CLONE_MARK.setting, "--", url, folder], {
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

interface CloneSource {
  readonly url: string;
  /** The name that git would give the folder. */
  readonly name: string;
}

const HOST = /^(?:[a-z\d][a-z\d._-]*|\[[\da-f:]+\])$/i;
const USER = /^\w[\w.+-]*$/;
/** `[USER@]HOST:PATH`. A second colon, as in `ext::COMMAND`, would select one of git's remote helpers. */
const SCP_LIKE = /^(?:([^@/:]+)@)?([^@/:]+):(?![:-]|\/\/)([\w./~+%-]+)$/;
/** A forge takes an access token in place of the user's name. */
const TOKEN = /^(gh[a-z]_|github_pat_|glpat-)|^\w{32,}$/;

const UNSUPPORTED =
  "Only https and ssh addresses can be cloned, such as https://github.com/OWNER/NAME or git@github.com:OWNER/NAME.git.";
const HAS_PASSWORD =
  "That address contains a password or a token, which git would save in the clone. Give it without one, and let the machine sign in with an ssh key or `gh auth login`. Discord has seen that secret, so replace it.";

/**
 * Decides which addresses `/project clone` accepts. An error never quotes the address, which may contain a password.
 * Throws if the address is not accepted.
 */
export function parseCloneUrl(typed: string): CloneSource {
  const text = typed
    .trim()
    .replace(/^git\s+clone\s+/, "")
    .replace(/^[<"'`](.*)[>"'`]$/, "$1");
  if (/^[^@/]*:[^@/]*@/i.test(text.replace(/^[a-z+]+:\/\//i, ""))) throw new Error(HAS_PASSWORD);
  if (/[\s\\\p{Cc}]/u.test(text)) throw new Error(UNSUPPORTED);
  const { url, user, host, path } = text.includes("://") ? splitUrl(text) : splitScpLike(text);
  if (TOKEN.test(user)) throw new Error(HAS_PASSWORD);
  const name = path.replace(/\/*(\.git)?\/*$/, "").replace(/^.*\//, "");
  if (!HOST.test(host) || (user !== "" && !USER.test(user)) || name === "") throw new Error(UNSUPPORTED);
  return { url, name };
}

type Parts = Readonly<Record<"url" | "user" | "host" | "path", string>>;

/** The query and the fragment of an address that was copied from a browser are dropped. */
function splitUrl(text: string): Parts {
  const url = URL.parse(text);
  if (url?.protocol !== "https:" && url?.protocol !== "ssh:") throw new Error(UNSUPPORTED);
  url.search = url.hash = "";
  return { url: url.href, user: url.username, host: url.hostname, path: url.pathname.replaceAll("%20", "-") };
}

function splitScpLike(text: string): Parts {
  const [, user = "", host = "", path = ""] = SCP_LIKE.exec(text) ?? [];
  if (/^(file|https?|git|ssh)$/i.test(host)) throw new Error(UNSUPPORTED);
  return { url: text, user, host, path };
}
