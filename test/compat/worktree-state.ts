// Describes a working tree as its user's git sees it, so that it can be compared before and after an upgrade.
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";

const MERGE_FILES = ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"];

/**
 * Runs git with no global configuration, and returns the lines that it prints. It does not block, because the stand-ins
 * run in this process, and their connections time out behind a long series of blocking calls.
 */
export async function gitLines(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return (await execa("git", args, { cwd, env, extendEnv: false, lines: true })).stdout;
}

/** It changes nothing, not even the file times that the index caches. */
export async function readWorktreeState(folder) {
  const git = (...args) => gitLines(folder, "--no-optional-locks", ...args);
  const read = (path) => (existsSync(resolve(folder, path)) ? readFileSync(resolve(folder, path), "utf8") : null);
  const contentsOf = (paths) => Object.fromEntries(paths.map((path) => [path, read(path)]));
  const [head, gitDir] = await git("rev-parse", "HEAD", "--git-dir");
  const index = await git("ls-files", "--stage");
  const submodules = {};
  for (const path of index.flatMap((line) => /^160000 .*\t(.*)/.exec(line)?.[1] ?? []))
    submodules[path] = await readWorktreeState(join(folder, path));
  const files = await git("ls-files", "--cached", "--others", "--exclude-standard");
  return {
    head,
    branch: (await git("branch", "--show-current")).join(""),
    log: await git("log", "--format=%s"),
    index,
    status: await git("status", "--porcelain", "--untracked-files=all"),
    files: contentsOf(files.filter((path) => !(path in submodules))),
    ignored: contentsOf(await git("ls-files", "--others", "--ignored", "--exclude-standard")),
    merge: Object.fromEntries(MERGE_FILES.map((name) => [name, read(join(gitDir, name))])),
    submodules,
  };
}

/** The commit of each branch, by the branch's name. */
export async function readBranches(folder) {
  const lines = await gitLines(folder, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads");
  return Object.fromEntries(lines.map((line) => line.split(" ")));
}
