// What the oracle sees of a folder. It uses only the file system and git's own commands, and none of the product's code.
// Every edit adds a line with a token that names its author, so the oracle can follow each edit wherever it goes.
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { shell } from "./world.ts";

export const LARGE = 10 * 1024 * 1024;

export function tokensIn(text) {
  return new Set(text.match(/\b(user|colleague|pi\d)_\d+\b/g));
}

function readFile(path) {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return { text: `link to ${readlinkSync(path)}`, mode: 0, size: 0 };
  const bytes = readFileSync(path);
  const content = path.endsWith(".gz") && bytes[0] === 0x1f ? gunzipSync(bytes, { finishFlush: 2 }) : bytes;
  // A large file has zeros between its start and its end.
  const text = content.length > LARGE ? `${content.subarray(0, 4_096)}${content.subarray(-4_096)}` : String(content);
  return { text: text.replaceAll("\0", " "), mode: stats.mode & 0o777, size: stats.size };
}

/** Maps each path to its file. git's folder, tiller's home and the sandbox's placeholder for `.pi` are left out. */
export function readFiles(root, folder = "", files = new Map()) {
  for (const entry of existsSync(root) ? readdirSync(join(root, folder), { withFileTypes: true }) : []) {
    const path = join(folder, entry.name);
    if ([".git", ".pi", "tiller-home"].includes(entry.name)) continue;
    if (entry.isDirectory()) readFiles(root, path, files);
    else files.set(path, readFile(join(root, path)));
  }
  return files;
}

const GIT_PARTS = {
  branch: "git symbolic-ref -q HEAD",
  head: "git rev-parse HEAD",
  refs: "git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/tags",
  index: "git ls-files --stage",
  stash: "[ ! -e .git/logs/refs/stash ] || git stash list --format='%H %gs'",
  operation: "for name in MERGE_HEAD rebase-merge; do [ ! -e .git/$name ] || echo $name; done",
};

export function readGit(root) {
  const parts = existsSync(root) ? shell(root, Object.values(GIT_PARTS).join("; echo @; ")).split("@\n") : [];
  return Object.fromEntries(Object.keys(GIT_PARTS).map((name, at) => [name, parts[at]?.trim() ?? ""]));
}

export function changedPaths(before, after) {
  const isSame = (a, b) => a?.text === b?.text && a?.mode === b?.mode && a?.size === b?.size;
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => !isSame(before.get(path), after.get(path)))
    .sort();
}

export function tokensOf(files) {
  return tokensIn([...files.values()].map(({ text }) => text).join("\n"));
}

export function tokensOfCommit(root, commit) {
  return tokensIn(shell(root, `git grep -aho -E '(user|colleague|pi[0-9])_[0-9]+' ${commit}`));
}

/** Whether a branch, a tag or the stash has the token, in any commit. */
export function isInHistory(root, token) {
  return (
    existsSync(root) &&
    shell(
      root,
      `git grep -alw ${token} $(git rev-list --all --glob=refs/stash*) $(git stash list --format=%H) | head -1`,
    ) !== ""
  );
}

/** The new paths of the files that differ between `from` and the working files under `prefix`. */
export function listUncommitted(root, from, prefix) {
  const script = `export GIT_INDEX_FILE="$PWD/../oracle-index" GIT_OBJECT_DIRECTORY="$PWD/../oracle-objects" GIT_ALTERNATE_OBJECT_DIRECTORIES="$PWD/.git/objects"
    mkdir "$GIT_OBJECT_DIRECTORY"; git read-tree HEAD; git add -A -- '${prefix || "."}' ':!tiller-home'
    git -c core.quotePath=false diff --cached -M --name-only ${from}; rm -rf "$GIT_INDEX_FILE" "$GIT_OBJECT_DIRECTORY"`;
  return shell(root, script).split("\n").filter(Boolean);
}
