// The repository that both machines serve, and the commands with which pi works in it.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { makeRepo, repoAt, writeFiles } from "../support/repo.ts";

export const CHECK = "test ! -e broken.txt";
export const FIX_CHECK = "mv broken.txt fixed.txt";
export const INSTALLED_FILE = "node_modules/dependency/package.json";

const TARBALL = "file:dependency.tgz";
const MANIFEST = { name: "app", dependencies: { dependency: TARBALL } };
const PACKAGES = { "": MANIFEST, "node_modules/dependency": { version: "1.0.0", resolved: TARBALL } };

/** The lockfile implies `npm ci`. Its one dependency is in the repository, so that npm needs no network. */
export function makeProject(folder) {
  const repo = makeRepo(folder, {
    "README.md": "hello\n",
    ".gitignore": "node_modules\n*.log\n",
    ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
    "package.json": JSON.stringify(MANIFEST),
    "package-lock.json": JSON.stringify({ name: "app", lockfileVersion: 3, packages: PACKAGES }),
  });
  writeFiles(folder, { "package/package.json": JSON.stringify({ name: "dependency", version: "1.0.0" }) });
  execFileSync("tar", ["-czf", "dependency.tgz", "package"], { cwd: folder });
  rmSync(join(folder, "package"), { recursive: true });
  repo.git("add", ".");
  repo.git("commit", "-qm", "Add the dependency");
}

export function cloneProject(from, folder) {
  repoAt(from).git("clone", "--quiet", "--no-local", from, folder);
  const clone = repoAt(folder);
  clone.git("remote", "remove", "origin");
  clone.git("config", "user.name", "test");
  clone.git("config", "user.email", "test@example.invalid");
}

/** Leaves an unmerged commit, a version that only the index has, and an uncommitted edit. */
export const LEAVE_WORK = [
  "echo committed > draft.txt && git add draft.txt && git commit -qm Draft",
  "echo staged > draft.txt && git add draft.txt && echo edited > draft.txt",
].join(" && ");

export const workFileOf = (name) => `work-${name}.txt`;

/** Adds the message's label to the thread's own untracked file, and prints that it did. The model sets `$label`. */
export const appendLabel = (name) => `echo "$label" >> ${workFileOf(name)} && echo "appended $label"`;
