import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Returns functions that run git and edit files in a folder as its user would, with no global git configuration. */
export function repoAt(folder) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const repo = {
    folder,
    git: (...args) => execFileSync("git", args, { cwd: folder, env, encoding: "utf8", stdio: "pipe" }).trimEnd(),
    read: (path) => readFileSync(join(folder, path), "utf8"),
    write: (path, text) => writeFiles(folder, { [path]: text }),
    commit(files, message = "By hand") {
      writeFiles(folder, files);
      repo.git("add", ...Object.keys(files));
      repo.git("commit", "-qm", message);
    },
  };
  return repo;
}

export function makeRepo(folder, files = { "README.md": "hello\n" }) {
  mkdirSync(folder, { recursive: true });
  const repo = repoAt(folder);
  repo.git("init", "-qb", "main");
  repo.git("config", "user.name", "test");
  repo.git("config", "user.email", "test@example.invalid");
  repo.commit(files, "First");
  return repo;
}

export function writeFiles(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}
