// The repository that both machines serve, and the commands with which pi works in it.
import { makeRepo, repoAt } from "../support/repo.ts";

export const CHECK = "test ! -e broken.txt";
export const FIX_CHECK = "mv broken.txt fixed.txt";
export const INSTALLED_FILE = "node_modules/installed";

/**
 * The lockfile implies `npm ci`. An install script takes the place of dependencies: one from a registry would need the
 * network, and npm would cache a local one again for each worktree.
 */
export function makeProject(folder) {
  const scripts = { postinstall: `mkdir -p node_modules && touch ${INSTALLED_FILE}` };
  makeRepo(folder, {
    "README.md": "hello\n",
    ".gitignore": "node_modules\n*.log\n",
    ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
    "package.json": JSON.stringify({ name: "app", scripts }),
    "package-lock.json": JSON.stringify({ name: "app", lockfileVersion: 3, packages: { "": { name: "app" } } }),
  });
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
