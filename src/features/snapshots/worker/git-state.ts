/** The state of a repository apart from its files: what is checked out, the branches and tags, the stash and the index. */
import * as v from "valibot";
import { operationInProgress } from "../../../worker/git/layout.ts";
import { parseRefs, type Refs } from "../../../worker/git/object-store.ts";
import { joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, runProgram, tryGit } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";

const texts = v.record(v.string(), v.string());

export const gitStateSchema = v.object({
  /** The full name of the branch that is checked out. It is empty on a detached HEAD. */
  branch: v.string(),
  /** It is empty on a branch that has no commit. */
  head: v.string(),
  /** The files with which git keeps track of an unfinished merge or rebase, as `READ_OPERATION` prints them. */
  operation: v.string(),
  /** The branches and tags. Of a worktree, only those that differ from the user's; one that was deleted has an empty id. */
  refs: texts,
  /** The id and the message of each entry of the stash, the latest first. */
  stash: v.array(v.string()),
  /** For each quoted path at which the index differs from `head`: a line with the mode, id and stage of each entry. */
  staged: texts,
  /** The remote-tracking branches of the thread's own branches. */
  pushed: texts,
  /** The commit at which a worktree's base was in the user's repository. */
  base: v.string(),
});
export type GitState = v.InferOutput<typeof gitStateSchema>;

/** Stands for the thread's own branch, so that a state also fits a fork, whose branch has another name. */
const OWN_BRANCH = "refs/heads/tiller/";

const OPERATION_FILES =
  "MERGE_HEAD MERGE_MSG MERGE_MODE CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD BISECT_* rebase-merge rebase-apply sequencer";
// These run where the thread's commands do, because a command can replace any of those files with a link.
const READ_OPERATION = `cd "$(git rev-parse --git-dir)" && find ${OPERATION_FILES} -type f 2> /dev/null | sort |
  while read -r name; do echo "$name $(base64 < "$name" | tr -d '\\n')"; done`;
const WRITE_OPERATION = `cd "$(git rev-parse --git-dir)" && rm -rf AUTO_MERGE ${OPERATION_FILES} &&
  while read -r name data; do mkdir -p "$(dirname "$name")" && echo "$data" | base64 --decode > "$name" || exit; done`;

/**
 * `repository` is null in the project's own folder. With `isReadOnly`, commands cannot change git's folder, so only what
 * is checked out is read.
 */
export async function readGitState(
  root: string,
  repository: ThreadRepository | null,
  isReadOnly: boolean,
): Promise<GitState> {
  const run = (...args: string[]): Promise<string> => git(root, args);
  const kinds = ["refs/heads", "refs/tags", "refs/remotes", "refs/stash"];
  const [position, all, operation] = await Promise.all([
    tryGit(root, ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]),
    isReadOnly ? ({} as Refs) : run("for-each-ref", "--format=%(refname) %(objectname)", ...kinds).then(parseRefs),
    operationInProgress(root) ? runProgram("sh", root, ["-c", READ_OPERATION]) : "",
  ]);
  const [head = "", checkedOut = ""] =
    position === null ? ["", await run("symbolic-ref", "HEAD")] : splitLines(position);
  const [stash, staged] = await Promise.all([
    "refs/stash" in all ? readStash(root) : [],
    isReadOnly ? {} : readStaged(root, head),
  ]);
  const given = repository?.state.givenRefs ?? {};
  const nameOf = (name: string): string => (name === repository?.branchRef ? OWN_BRANCH : name);
  // In the user's repository, other threads move the branches that are named after them.
  const isOfOtherThread = (name: string): boolean => !repository && name.startsWith(OWN_BRANCH);
  const own = Object.keys({ ...given, ...all }).filter(
    (name) => /^refs\/(heads|tags)\//.test(name) && all[name] !== given[name] && !isOfOtherThread(name),
  );
  const isPushed = ([name]: [string, string]): boolean => {
    const local = name.replace(/^refs\/remotes\/[^/]+\//, "refs/heads/");
    return local !== name && own.includes(local) && !(local in given);
  };
  return {
    branch: checkedOut === "HEAD" ? "" : nameOf(checkedOut),
    head,
    operation,
    refs: Object.fromEntries(own.map((name) => [nameOf(name), all[name] ?? ""])),
    stash,
    staged,
    pushed: Object.fromEntries(Object.entries(all).filter(isPushed)),
    base: (repository && given[repository.baseRef]) ?? "",
  };
}

async function readStash(root: string): Promise<string[]> {
  return splitLines(
    (await tryGit(root, ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--"])) ?? "",
  );
}

async function readStaged(root: string, head: string): Promise<Record<string, string>> {
  const args = ["diff-index", "--cached", "--name-only", head, "--"];
  const differing = head === "" ? null : splitLines(await git(root, args));
  if (differing?.length === 0) return {};
  const index = await readIndex(root);
  return Object.fromEntries((differing ?? [...index.keys()]).map((path) => [path, index.get(path) ?? ""]));
}

async function readIndex(root: string): Promise<Map<string, string>> {
  const entries = new Map<string, string>();
  for (const line of splitLines(await git(root, ["ls-files", "--stage"]))) {
    const [entry = "", path = ""] = line.split("\t");
    entries.set(path, entries.has(path) ? `${entries.get(path)}\n${entry}` : entry);
  }
  return entries;
}

/** The keys at which two records differ. */
export function differingKeys<T>(a: Readonly<Record<string, T>>, b: Readonly<Record<string, T>>): string[] {
  const valueIn = (record: typeof a, key: string): T | undefined =>
    Object.hasOwn(record, key) ? record[key] : undefined;
  return Object.keys({ ...a, ...b }).filter((key) => valueIn(a, key) !== valueIn(b, key));
}

export function isSamePosition(a: GitState, b: GitState): boolean {
  return a.branch === b.branch && a.head === b.head && a.operation === b.operation;
}

/** The name that a reference of a state has in the repository. */
export function fullNameOf(name: string, repository: ThreadRepository | null): string {
  return name === OWN_BRANCH && repository ? repository.branchRef : name;
}

/** Whether git still has every object that `writeGitState` would need. */
export async function hasObjectsFor(root: string, from: GitState, to: GitState): Promise<boolean> {
  const blobs = differingKeys(from.staged, to.staged).flatMap(
    (path) => to.staged[path]?.match(/(?<=^1[02]\d+ )\w+/gm) ?? [],
  );
  const refs = differingKeys(from.refs, to.refs).map((name) => to.refs[name]);
  const ids = [to.head, ...refs, ...to.stash.map((entry) => entry.split(" ")[0]), ...blobs].flatMap((id) => id || []);
  return !/ missing$/m.test(await git(root, ["cat-file", "--batch-check"], { input: joinLines(ids) }));
}

/** Changes what differs between the two states, and no working file. It can be repeated, or reversed, after a crash. */
export async function writeGitState(
  root: string,
  repository: ThreadRepository | null,
  from: GitState,
  to: GitState,
): Promise<void> {
  // A hook could refuse one step, or change what an undo is about to report.
  const run = (args: readonly string[], lines: readonly string[] = []): Promise<string> =>
    git(root, ["-c", "core.hooksPath=/dev/null", ...args], { input: joinLines(lines) });
  const updateRef = (...args: string[]): Promise<string> => run(["update-ref", "-m", "undo", "--no-deref", ...args]);
  const given = repository?.state.givenRefs ?? {};
  const moves = differingKeys(from.refs, to.refs).map((name) => ({
    name: fullNameOf(name, repository),
    id: to.refs[name] ?? given[name] ?? "",
  }));
  // A branch that is moved or deleted would take HEAD with it. After a crash, a HEAD that is at neither state's commit
  // would be taken for someone's later work, and git would not be rolled back.
  const isLeavingMoved =
    from.branch !== to.branch && moves.some(({ name }) => name === fullNameOf(from.branch, repository));
  if (isLeavingMoved && (from.head || to.head) !== "") await updateRef("HEAD", from.head || to.head);
  // A name such as `fix` must be gone before `fix/a` can be created.
  for (const { name } of moves.filter(({ id }) => id === "")) await updateRef("-d", name);
  for (const { name, id } of moves.filter((move) => move.id !== "")) await updateRef(name, id);
  if (from.branch !== to.branch || from.head !== to.head) {
    const branch = fullNameOf(to.branch, repository);
    if (to.head !== "") await updateRef(branch || "HEAD", to.head);
    if (branch !== "") await run(["symbolic-ref", "-m", "undo", "HEAD", branch]);
  }
  if (from.operation !== to.operation)
    await runProgram("sh", root, ["-c", WRITE_OPERATION], { input: joinLines(splitLines(to.operation)) });
  if (from.stash.join("\n") !== to.stash.join("\n")) {
    // The oldest entries, which both have, stay as they are.
    const [present, wanted] = [(await readStash(root)).reverse(), to.stash.toReversed()];
    const kept = [...present, null].findIndex((entry, at) => entry !== wanted[at]);
    for (let left = present.length; left > kept; left--) await run(["stash", "drop", "--quiet"]);
    for (const entry of wanted.slice(kept)) {
      const [, id = "", message] = /^(\w+) (.*)/s.exec(entry) ?? [];
      await run(["update-ref", "--create-reflog", "-m", message || "stash", "refs/stash", id]);
    }
  }
  const lines = await planIndexUpdate(root, from, to);
  if (lines.length > 0) await run(["update-index", "--index-info"], lines);
}

/** Entries that stay are not written again, so that they keep their flags and the times by which git skips their files. */
async function planIndexUpdate(root: string, from: GitState, to: GitState): Promise<string[]> {
  const changed = differingKeys(from.staged, to.staged);
  if (from.head === to.head && changed.length === 0) return [];
  const format = (line: string): [string, string] => {
    const [mode, , id, path = ""] = line.split(/[ \t]/, 3).concat(line.slice(line.indexOf("\t") + 1));
    return [path, `${mode} ${id} 0`];
  };
  const committed = to.head === "" ? [] : splitLines(await git(root, ["ls-tree", "-r", to.head])).map(format);
  const [present, wanted] = [await readIndex(root), new Map([...committed, ...Object.entries(to.staged)])];
  const paths = (from.head === to.head ? changed : [...new Set([...present.keys(), ...wanted.keys()])]).filter(
    (path) => (present.get(path) ?? "") !== (wanted.get(path) ?? ""),
  );
  return [
    ...paths.flatMap((path) => present.get(path)?.replace(/^\d+ (\w+).*/s, (_, id) => `0 ${id}\t${path}`) ?? []),
    ...paths.flatMap((path) => splitLines(wanted.get(path) ?? "").map((entry) => `${entry}\t${path}`)),
  ];
}
