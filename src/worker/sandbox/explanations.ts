/** What the model is told about the sandbox, so that it asks the owner instead of looking for a way around. */
import { homedir } from "node:os";
import { inspect, isWithinAny } from "../../host/paths.ts";
import { sharedFolders } from "./hidden-paths.ts";
import { accessTo, pathsWith, type Rule } from "./policy.ts";
import type { SandboxSpec } from "./spec.ts";

export const REQUEST_ACCESS = "request_access";

const WRITABLE = "Only the working directory, $HOME, $TMPDIR and the package caches are writable";
const ASK = `If the task needs it, ask the owner with ${REQUEST_ACCESS}.`;
const GIT_IS_READ_ONLY =
  "In the project's own folder, git's folder is read-only, so git can only read. The user commits and pushes with the buttons under /diff.";

/** `removed` are the names of the variables that commands do not get. */
export function describeSandbox({ rights }: SandboxSpec, removed: readonly string[]): string {
  return [
    `Commands and file tools run in a sandbox. ${WRITABLE}. $HOME is private: the user's files and other projects are hidden. $HOME and $TMPDIR are emptied after a week, so keep results in the working directory.`,
    rights === "worktree"
      ? "git works as usual with the project's remotes, and `git push` asks the user, for your own branch only."
      : `${GIT_IS_READ_ONLY} Hooks, .pi and .mcp.json cannot be changed.`,
    "The network is reachable only through $HTTPS_PROXY, and the user is asked about each new host.",
    ...(removed.length > 0
      ? [`These environment variables were removed as possible secrets: ${removed.join(", ")}.`]
      : []),
    `If the sandbox blocks something that you need, use ${REQUEST_ACCESS}.`,
  ].join(" ");
}

/** The thread has its own temporary folder, so a file that is missing there was not hidden. */
function isHiddenFile(rules: readonly Rule[], path: string): boolean {
  const rule = rules.findLast((each) => isWithinAny(path, [each.path]));
  return rule?.access === "shared" && !sharedFolders().includes(rule.path) && inspect(path) !== null;
}

/** Returns null unless the rules keep commands from using the path in that way. */
export function explainPath(rules: readonly Rule[], path: string, intent: "read" | "write"): string | null {
  const access = accessTo(rules, path);
  if (access === "secret") return `The sandbox blocks ${path}, because it may hold credentials or other threads' data.`;
  if (isHiddenFile(rules, path)) return `The sandbox hides the machine's ${path}. ${ASK}`;
  if (intent === "read" || access === "writable" || access === "shared") return null;
  return access === "protected"
    ? `The sandbox blocks writing to ${path}, because git or pi would run it outside the sandbox. Ask the user to change it.`
    : `The sandbox blocks writing to ${path}. ${WRITABLE}. ${ASK}`;
}

/** The kernel does not report what it refused, so this goes by what a command mentions and prints. */
export function explainCommand(
  { rules, spec }: { readonly rules: readonly Rule[]; readonly spec: SandboxSpec },
  command: string,
  output: string,
): string[] {
  const text = `${command}\n${output}`.replace(/~(?=\/)|\$HOME\b|\$\{HOME\}/g, homedir());
  const mentioned = [...new Set([...text.matchAll(/\/[^\s"'`:;|&<>()]+/g)].map(([path]) => path))];
  const secret = pathsWith(rules, "secret").findLast((folder) =>
    mentioned.some(
      (path) => `${path}/`.startsWith(`${folder}/`) && accessTo(rules, path) === "secret" && inspect(path),
    ),
  );
  const isMissing = /No such file|ENOENT|not found|cannot (access|open|find)|does not exist/i.test(output);
  const hidden = isMissing ? mentioned.findLast((path) => path !== homedir() && isHiddenFile(rules, path)) : undefined;
  const isReadOnly = /Read-only file system|EROFS|Device or resource busy|EBUSY/i.test(output);
  if (isReadOnly && spec.isReadOnly) return ["The sandbox blocked a write. For now you can write only in $TMPDIR."];
  const isGitFolder = /\.git\/[^\n]*Read-only file system|^(fatal|error): [^\n]*Read-only file system/im.test(output);
  return [
    ...[secret, hidden].map((path) => path !== undefined && explainPath(rules, path, "read")),
    isReadOnly &&
      (isGitFolder && pathsWith(rules, "protected").length > 0
        ? `The sandbox blocked a write. ${GIT_IS_READ_ONLY}`
        : `The sandbox blocked a write. ${WRITABLE}, except for what git or pi would run outside. ${ASK}`),
    /Network is unreachable|ENETUNREACH|EAI_AGAIN|Could not resolve host|failure in name resolution/i.test(output) &&
      `The sandbox blocks direct connections and DNS. Use a client that goes through $HTTPS_PROXY, or ask with ${REQUEST_ACCESS} to run the command outside.`,
    process.platform === "linux" &&
      /Connection refused|ECONNREFUSED|Couldn't connect to server|Could not connect to/i.test(output) &&
      `The sandbox has a localhost of its own. For a server that runs on the machine, ask for its port with ${REQUEST_ACCESS}.`,
    /docker\.sock|Docker daemon|podman\.sock/i.test(output) &&
      `The sandbox cannot reach Docker. Ask with ${REQUEST_ACCESS} to run the exact command outside.`,
  ].filter((note) => typeof note === "string");
}
