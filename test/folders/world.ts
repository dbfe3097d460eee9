// The repositories of one sequence: the user's, its remote, and a colleague's clone.
import { chmodSync, cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../support/repo.ts";
import { launch, SCRATCH } from "./launcher.ts";

writeFiles(SCRATCH, {
  "user/.gitconfig": "[user]\nname = test\nemail = test@example.invalid\n[pull]\nrebase = false\n",
});
Object.assign(process.env, {
  HOME: join(SCRATCH, "user"),
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_EDITOR: "true",
  PI_OFFLINE: "1",
});
delete process.env.XDG_CONFIG_HOME;

export const TRACKED = ["a.txt", "b.txt", "dir/c.txt", "é x.txt"];
export const UNTRACKED = ["n1.txt", "n2.txt", "new/n3.txt"];
/** The first two are known from `.env`, and the third only by its form. */
export const SECRETS = [
  "Zq8vLm3Xr7TbK2nWp5Yd",
  "hunter2-correct-horse",
  `ghp_${"k3Jd92LmQx7Vb5Tn8Rw1".repeat(2).slice(0, 36)}`,
];

const HOOKS = {
  none: null,
  adding: "git add -u",
  // It fixes the staged files, and fails if it changed one.
  formatter: `files=$(git diff --cached --name-only --diff-filter=AM -- '*.txt' | grep -v '"' | xargs -r grep -l ' $')
    [ -z "$files" ] || { for file in $files; do sed 's/ *$//' "$file" > "$file.tmp"; cat "$file.tmp" > "$file"; rm "$file.tmp"; done; exit 1; }`,
};
export const HOOK_NAMES = Object.keys(HOOKS);

/** Where the project's folder is in the repository. The repository does not track `untracked`. */
const LAYOUTS = { top: "", subfolder: "api", untracked: "notes", "with the home": "" };

export function shell(folder, script) {
  const { stdout } = launch("sh", ["-c", script], { cwd: folder });
  return stdout && `${stdout}\n`;
}

const templates = new Set();
const PLACE = join(SCRATCH, "place");
export const USER_REPOSITORY = join(PLACE, "repo");

function makeTemplate(prefix) {
  const text = (name) => Array.from({ length: 24 }, (_, line) => `line ${line} of ${name}\n`).join("");
  const tracked = prefix === "notes" ? "" : prefix;
  writeFiles(join(PLACE, "repo", tracked), Object.fromEntries(TRACKED.map((name) => [name, text(name)])));
  writeFiles(join(PLACE, "repo"), { ".gitignore": ".env\nout/\n", "web/w.txt": text("w") });
  shell(
    join(PLACE, "repo"),
    `git init -qb main --template=; git add -A; git commit -qm First; git clone -q --bare --template= . ../remote.git
    git remote add origin '${PLACE}/remote.git'; git fetch -q; git branch -qu origin/main; git clone -q --template= ../remote.git ../colleague`,
  );
  writeFiles(join(PLACE, "repo", prefix), {
    ".env": `API_KEY=${SECRETS[0]}\nDATABASE_URL=postgres://app:${SECRETS[1]}@db/app\n`,
  });
}

export function makeWorld({ layout, hook, isSandboxed }, openHome) {
  // An undo can change this process's working directory to one that is about to be removed.
  process.chdir(SCRATCH);
  const prefix = LAYOUTS[layout];
  const template = join(SCRATCH, `template-${prefix}`);
  rmSync(PLACE, { recursive: true, force: true });
  if (templates.has(prefix)) cpSync(template, PLACE, { recursive: true });
  else {
    makeTemplate(prefix);
    cpSync(PLACE, template, { recursive: true });
    templates.add(prefix);
  }
  const root = join(PLACE, "repo");
  if (HOOKS[hook]) {
    writeFiles(root, { ".git/hooks/pre-commit": `#!/bin/sh\n${HOOKS[hook]}\n` });
    chmodSync(join(root, ".git/hooks/pre-commit"), 0o755);
  }
  const home = openHome(join(layout === "with the home" ? root : PLACE, "tiller-home"));
  const folder = join(root, prefix);
  const sandbox = isSandboxed ? { hosts: [], write: [] } : undefined;
  const project = { name: "app", folder, worktree: true, approvals: false, approvalMinutes: 1, spendCap: 0, sandbox };
  const folders = { home, agentDir: join(PLACE, "agent"), projects: [project] };
  mkdirSync(folders.agentDir);
  return {
    layout,
    root,
    prefix,
    home,
    project,
    folders,
    remote: join(PLACE, "remote.git"),
    colleague: join(PLACE, "colleague"),
  };
}
