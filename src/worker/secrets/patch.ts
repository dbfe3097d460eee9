/**
 * Finds the secrets in a git patch. It hides them so that every line keeps its place, and stops a commit or a push that
 * would add one until the owner has decided.
 */
import type { Question } from "../../protocol/dialogs.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import { HIDDEN_FLAG } from "../../protocol/text.ts";
import { displayPath, joinLines, splitLines } from "../git/quoted-paths.ts";
import type { GitOptions } from "../git/run.ts";
import { scanText } from "./scan.ts";
import { replaceSpans, type Span, spansByPart } from "./spans.ts";

const HUNK_HEADER = /^@@ -\S+ \+(\d+)\S* @@/;
/** git ends a hunk's header with the start of an earlier line, which may be one from the middle of a key. */
const ENCODED_HEADING = /(?<=^@@ -\S+ \+\S+ @@ )(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/]{12,}={0,2}\W*$/;

interface ScannedPatch {
  /** Each line without its sign. */
  readonly contents: readonly string[];
  /** "+", "-" or " " for a line of a hunk, and "" for any other line. */
  readonly signs: readonly string[];
  /** By the index of the line. */
  readonly spans: ReadonlyMap<number, readonly Span[]>;
}

/** The signs are taken off first, so that a secret of several lines looks as it does in its file. */
async function scanPatch(patch: string): Promise<ScannedPatch> {
  const [contents, signs] = [patch.split("\n"), [] as string[]];
  let isInHunks = false;
  for (const [index, line] of contents.entries()) {
    isInHunks = line.startsWith("@@ ") || (isInHunks && !line.startsWith("diff --git "));
    const sign = isInHunks && /^[-+ ]/.test(line) ? line.charAt(0) : "";
    signs.push(sign);
    contents[index] = line.slice(sign.length);
  }
  return { contents, signs, spans: spansByPart(contents, "\n", await scanText(contents.join("\n"))) };
}

/** Each added line in which something is hidden ends in `HIDDEN_FLAG`. */
export async function hideInPatch(patch: string): Promise<string> {
  const { contents, signs, spans } = await scanPatch(patch);
  const lines = contents.map((content, index) => {
    const [sign = "", found] = [signs[index], spans.get(index)];
    const hidden = found ? replaceSpans(content, found) : content;
    if (sign === "") return hidden.startsWith("@@ ") ? hidden.replace(ENCODED_HEADING, "") : hidden;
    return sign + (found && sign === "+" ? hidden.replace(/\r?$/, `${HIDDEN_FLAG}$&`) : hidden);
  });
  return lines.join("\n");
}

interface AddedSecret {
  readonly path: string;
  readonly line: number;
  readonly value: string;
}

/** The secrets in the added lines of a patch. */
async function findAddedInPatch(patch: string): Promise<AddedSecret[]> {
  const { contents, signs, spans } = await scanPatch(patch);
  const added: AddedSecret[] = [];
  let [path, line] = ["", 0];
  for (const [index, content] of contents.entries()) {
    const sign = signs[index];
    if (sign === "" && content.startsWith("+++ ")) path = displayPath(content.slice(4).replace(/\t$/, "")).slice(2);
    if (sign === "") line = Number(HUNK_HEADER.exec(content)?.[1] ?? line);
    for (const [start, end] of (sign === "+" && spans.get(index)) || [])
      added.push({ path, line, value: content.slice(start, end) });
    if (sign === "+" || sign === " ") line++;
  }
  return added;
}

type SecretQuestion = Extract<Question, { kind: "secret" }>;

/** Resolves to true if the owner agrees. */
export type ConfirmSecrets = (question: SecretQuestion) => Promise<boolean>;

/** Runs git in a repository that has the objects. No command here reads the working tree or runs a filter. */
type RunGit = (args: readonly string[], options?: GitOptions) => Promise<string>;

/** Neither a larger file nor an older commit is examined, because the whole patch is read into memory. */
const [FILE_LIMIT, COMMIT_LIMIT] = [10 * 1024 * 1024, 1_000];
const DIFF_TREE = ["diff-tree", "-r", "--find-renames", "--diff-filter=d", "--no-commit-id"];
const COMMIT_MESSAGE = "a commit's message";

interface PlannedCommit {
  /** The last commit, or the empty tree, and then the commit that is being merged, if there is one. */
  readonly parents: readonly [string, ...string[]];
  readonly tree: string;
  /** The quoted paths of those changes in `tree` that will be committed. */
  readonly paths: readonly string[];
}

/** Throws unless the commit would add no secret, or the owner agrees. */
export async function confirmCommitSecrets(
  run: RunGit,
  { parents, tree, paths }: PlannedCommit,
  confirm: ConfirmSecrets,
): Promise<void> {
  const committed = new Set(paths.map(displayPath));
  const added = await findAddedInPatch(await readPatch(run, [parents[0], tree]));
  await confirmAll(
    "commit",
    await withoutExisting(
      run,
      added.filter(({ path }) => committed.has(path)),
      parents,
    ),
    confirm,
  );
}

/**
 * Examines each commit up to `commit`, because a push also publishes what a later commit removed. It leaves out the commits
 * that `earlier` reaches: arguments of `git rev-list`, such as `--remotes=origin` or the commit at which the thread began.
 */
export async function confirmPushSecrets(
  run: RunGit,
  commit: string,
  earlier: readonly string[],
  confirm: ConfirmSecrets,
): Promise<void> {
  const range = ["--ignore-missing", `--max-count=${COMMIT_LIMIT}`, commit, "--not", ...earlier, "--"];
  const listed = splitLines(await run(["rev-list", "--boundary", "--parents", ...range]));
  const bases = listed.flatMap((line) => /^-(\w+)/.exec(line)?.[1] ?? []);
  // A commit that is followed by one parent is compared with that parent, even if it is a merge.
  const input = listed.flatMap((line) => /^\w+( \w+)?/.exec(line)?.[0].concat("\n") ?? []).join("");
  if (input === "") return;
  const added = await findAddedInPatch(await readPatch(run, ["--root", "--stdin"], input));
  const messages = await run(["rev-list", "--format=%B", ...range]);
  const inMessages = (await scanText(messages)).map(([start, end]) => ({
    path: COMMIT_MESSAGE,
    line: 0,
    value: messages.slice(start, end),
  }));
  await confirmAll("push", await withoutExisting(run, [...added, ...inMessages], bases), confirm);
}

/** For a commit that is pushed at once. The owner is asked about the push, and not again about the same lines. */
export function askOnceForPush(confirm: ConfirmSecrets): ConfirmSecrets {
  let allowed: readonly string[] = [];
  return async (question) => {
    const { files, fileCount } = question;
    if (files.length === fileCount && files.every((file) => allowed.includes(file))) return true;
    const isAllowed = await confirm({ ...question, action: "push" });
    if (isAllowed) allowed = files;
    return isAllowed;
  };
}

/** A file that git takes for binary can hold a secret too. Such files are left out only if they make the patch too large. */
async function readPatch(run: RunGit, args: readonly string[], input: string = ""): Promise<string> {
  const changes = splitLines(await run([...DIFF_TREE, "--raw", ...args, "--"], { input })).map((line) =>
    line.split("\t"),
  );
  if (changes.length === 0) return "";
  const ids = joinLines(changes.flatMap(([fields = ""]) => fields.split(" ").slice(2, 4)));
  // The line for an object that is missing, such as a submodule's commit, is not a number.
  const sizes = splitLines(await run(["cat-file", "--batch-check=%(objectsize)"], { input: ids })).map(Number);
  const large = changes.filter((_change, index) =>
    sizes.slice(2 * index, 2 * index + 2).some((size) => size > FILE_LIMIT),
  );
  const excluded = new Set(
    large.flatMap(([, ...paths]) => paths.map((path) => `:(top,literal,exclude)${displayPath(path)}`)),
  );
  const read = (flags: readonly string[]): Promise<string> =>
    run([...DIFF_TREE, "--patch", ...flags, ...args, "--", ...excluded], { input });
  return read(["--text"]).catch(() => read([]));
}

/** A secret that the repository had already was only moved, or is on a line that was changed for another reason. */
async function withoutExisting(
  run: RunGit,
  added: readonly AddedSecret[],
  trees: readonly string[],
): Promise<readonly AddedSecret[]> {
  if (added.length === 0 || trees.length === 0) return added;
  const input = [...new Set(added.map(({ value }) => value))].join("\n");
  const flags = ["-h", "-o", "-a", "-F", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules"];
  // git grep fails if it finds nothing.
  const found = await run(["grep", ...flags, "-f", "-", ...trees, "--"], { input }).catch(() => "");
  const existing = new Set(splitLines(found));
  return added.filter(({ value }) => !existing.has(value));
}

async function confirmAll(
  action: SecretQuestion["action"],
  added: readonly AddedSecret[],
  confirm: ConfirmSecrets,
): Promise<void> {
  const firstOfEach = [...Map.groupBy(added, ({ path }) => path).values()].flatMap((secrets) => secrets.slice(0, 1));
  const places = firstOfEach.map(({ path, line }) => (line > 0 ? `${path}:${line}` : path));
  if (places.length === 0) return;
  if (await confirm({ kind: "secret", action, files: places.slice(0, FILES_LISTED), fileCount: places.length })) return;
  const named = places.slice(0, 3).join(", ") + (places.length > 3 ? " and more" : "");
  throw new Error(
    action === "commit"
      ? `nothing was committed, because there is a secret in ${named}. Ask pi to move it to a file that git ignores.`
      : `nothing was pushed, because there is a secret in ${named}. Ask pi to remove it from the commits that have it.`,
  );
}
