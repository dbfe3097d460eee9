// A team's repository as one of its members has it: private remotes, husky, Git LFS, a submodule and signing keys.
// The servers run in this process, so a synchronous spawn of a git command that reaches them would never end.
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { makeSshKey, startHttpServer, startSshServer } from "./git-servers.ts";
import { writeFiles } from "./repo.ts";
import { WAIT_TIMEOUT_MS } from "./watch.ts";

/** The user's identity under ~/work. Elsewhere they have another one. */
const WORK_IDENTITY = { name: "Ada Worker", email: "ada@work.example" };

/** With these variables, the same commands make commits with the same hashes. */
export const FIXED_DATES = { GIT_AUTHOR_DATE: "2024-02-01T12:00:00Z", GIT_COMMITTER_DATE: "2024-02-01T12:00:00Z" };

const HUSKY = dirname(fileURLToPath(import.meta.resolve("husky")));

/** The first commit. Each hook appends its name to the ignored `hooks.log`. */
const FILES = {
  "README.md": "# App\n",
  "docs/guide.md": "one\ntwo\nthree\n",
  "src/sum.js": "exports.sum = (a, b) => a + b;\n",
  "src/check.js": `require("node:assert").equal(require("./sum.js").sum(1, 2), 3);\nconsole.log("sum works");\n`,
  "src/hello.c": `#include <stdio.h>\nint main(void) { puts("hello from C"); }\n`,
  "assets/logo.bin": "the logo\n",
  Makefile:
    "out/guide.txt: docs/guide.md\n\tmkdir -p out\n\tsort $< > $@\n" +
    "hello:\n\t$(CC) -o out/hello src/hello.c\n\tout/hello\n\trm out/hello\n" +
    "clean:\n\trm -rf out\n",
  ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
  ".gitignore": "node_modules/\nout/\nhooks.log\n",
  ".mcp.json": `{ "mcpServers": {} }\n`,
  ".vscode/settings.json": "{}\n",
  ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
  ".husky/pre-commit": `echo pre-commit >> hooks.log
if git diff --cached | grep -q '^+.*FORBIDDEN'; then echo "pre-commit: remove the forbidden word"; exit 1; fi\n`,
  ".husky/commit-msg": `echo commit-msg >> hooks.log
if grep -q '^WIP' "$1"; then echo "commit-msg: finish the work first"; exit 1; fi\n`,
  ".husky/pre-push": `echo pre-push >> hooks.log
if [ -e DO-NOT-PUSH ]; then echo "pre-push: this is not ready"; exit 1; fi
git lfs pre-push "$@"\n`,
  "package.json": `${JSON.stringify(
    {
      name: "app",
      version: "1.0.0",
      private: true,
      scripts: { prepare: "husky", test: "node src/check.js", build: "mkdir -p out && cp src/sum.js out/" },
    },
    null,
    2,
  )}\n`,
};

/** Returns functions that work in a folder as a person with that environment would. */
function shellAt(folder, env) {
  const options = { cwd: folder, env, extendEnv: false, stdin: "ignore", all: true, timeout: WAIT_TIMEOUT_MS };
  const shell = {
    folder,
    /** Runs a bash script, and returns its exit code with all that it printed. */
    async attempt(script) {
      const { exitCode, all } = await execa("bash", ["-c", script], { ...options, reject: false });
      return { exitCode, output: all };
    },
    /** Runs a bash script, which must succeed at every line, and returns its standard output. */
    sh: async (script) => (await execa("bash", ["-ec", script], options)).stdout,
    git: async (...args) => (await execa("git", args, options)).stdout,
    read: (path) => readFileSync(join(folder, path), "utf8"),
    write: (path, text) => writeFiles(folder, { [path]: text }),
    async commit(files, message = "By hand") {
      writeFiles(folder, files);
      await shell.git("add", ...Object.keys(files));
      await shell.git("commit", "-qm", message);
    },
  };
  return shell;
}

/** Gives a home folder an identity, Git LFS, and a password for the server, which is only in the credential store. */
async function configureGit(home, { name, password }, serverUrl) {
  writeFiles(home.folder, {
    ".git-credentials": `${serverUrl.replace("//", `//${name}:${password}@`)}\n`,
    // The empty helper turns off the system's, such as the keychain of macOS.
    ".gitconfig": `[user]\nname = ${name}\nemail = ${name}@home.example
[init]\ndefaultBranch = main
[credential]\nhelper =\nhelper = store\n`,
  });
  await home.git("lfs", "install", "--skip-repo");
}

/** Publishes `main` with the tag `v1.0`, the branches `feature`, `tooling` and `stale`, and `refs/pull/1/head`. */
async function publishHistory(colleague, library, serverUrl) {
  writeFiles(library.folder, { "lib.txt": "version 1\n" });
  await library.sh(`
    git init -q; git add -A; git commit -qm "Start the library"
    git remote add origin ${serverUrl}/lib.git; git push -qu origin main`);
  writeFiles(colleague.folder, FILES);
  await colleague.sh(`
    git init -q; git remote add origin ${serverUrl}/app.git
    mkdir vendor; npm pack --silent --ignore-scripts --pack-destination vendor "$HUSKY_PACKAGE"
    npm install --silent --save-dev --package-lock-only --ignore-scripts ./vendor/husky-*.tgz
    git submodule -q add ${serverUrl}/lib.git lib
    git add -A; git commit -qm "Start the app"; git tag -am "Version 1.0" v1.0
    echo four >> docs/guide.md; git commit -qam "Extend the guide"
    git branch stale
    git switch -qc feature; echo feature > feature.txt; echo "the banner" > assets/banner.bin
    git add -A; git commit -qm "Add the feature"
    git switch -qc tooling main; echo "echo stricter >> hooks.log" >> .husky/pre-commit
    echo '{ "mcpServers": {}, "version": 2 }' > .mcp.json; echo '{ "editor.tabSize": 2 }' > .vscode/settings.json
    git commit -qam "Change the tooling"
    git switch -qc proposal main; echo proposal > proposal.txt; git add -A; git commit -qm "Propose a change"
    git switch -q main
    git push -qu origin main feature tooling stale v1.0; git push -q origin proposal:refs/pull/1/head`);
}

/** Gives the user an ssh alias for the server, an SSH signing key and a GPG key. */
async function configureKeys(user, hostKeyFile, port) {
  const ssh = join(user.folder, ".ssh");
  await makeSshKey(join(ssh, "signing"));
  writeFiles(user.folder, {
    ".ssh/allowed_signers": `${WORK_IDENTITY.email} ${user.read(".ssh/signing.pub")}`,
    ".ssh/known_hosts": `[127.0.0.1]:${port} ${readFileSync(hostKeyFile, "utf8")}`,
    ".ssh/config": `Host team-git
      HostName 127.0.0.1
      Port ${port}
      User ${userInfo().username}
      IdentityFile "${ssh}/id_ed25519"
      IdentitiesOnly yes
      UserKnownHostsFile "${ssh}/known_hosts"
      BatchMode yes\n`,
    // A GPG signature includes the time, so the clock is stopped to make a signed commit's hash repeatable.
    ".gnupg/gpg.conf": "faked-system-time 20240101T000000!\n",
  });
  // ssh finds its folder through the password database and ignores $HOME, so it is told where its configuration is.
  await user.sh(`
    chmod 700 .gnupg .ssh
    gpg --batch --passphrase "" --quick-generate-key "${WORK_IDENTITY.name} <${WORK_IDENTITY.email}>" ed25519 sign never
    git config --global core.sshCommand "ssh -F '${ssh}/config'"
    git config --global gpg.ssh.allowedSignersFile "${ssh}/allowed_signers"`);
}

/**
 * Builds the repository in a harness's scratch home, with the user's clone in `~/work/app`. `origin` says whether that
 * remote is reached over "http" or "ssh", and the remote `mirror` is the same repository over the other. `signing` is
 * passed to `signWith`. Call `stop` before the scratch folder is removed.
 */
export async function makeTeamRepository({ root, env }, { origin = "http", signing = null } = {}) {
  const host = join(root, "git-host");
  const password = `password-${randomUUID()}`;
  const passwords = { ada: password, bob: `password-${randomUUID()}` };
  const userEnv = { ...env, ...FIXED_DATES, GIT_TERMINAL_PROMPT: "0" };
  const colleagueEnv = { ...userEnv, HOME: join(root, "colleague"), HUSKY_PACKAGE: HUSKY };
  const at = (folder) => shellAt(folder, userEnv);
  const asColleague = (path) => shellAt(join(colleagueEnv.HOME, path), colleagueEnv);
  const [user, colleague, library] = [at(root), asColleague("app"), asColleague("lib")];

  await user.sh("mkdir -p .ssh work; for name in app lib; do git init -q --bare -b main git-host/$name.git; done");
  await makeSshKey(join(root, ".ssh/id_ed25519"));
  const http = await startHttpServer(host, passwords);
  const ssh = await startSshServer(host, join(root, ".ssh/id_ed25519.pub"), http);
  const urls = { http: `${http.url}/app.git`, ssh: `team-git:${host}/app.git`, library: `${http.url}/lib.git` };

  const team = {
    urls,
    /** The user's password, which should appear nowhere but in `~/.git-credentials`. */
    password,
    /** The http server's `requests` and `lfsObjects`. */
    http,
    /** The bare repository that both remotes serve. */
    remote: at(join(host, "app.git")),
    /** A colleague's clone, which has no husky, and their clone of the submodule's repository. */
    colleague,
    library,
    /** Works as the user in any folder. */
    at,
    /** Clones the repository into `~/work/NAME` as the user, with both remotes, the submodule and husky's hooks. */
    async clone(name) {
      const clone = at(join(root, "work", name));
      await user.git("clone", "-q", "--recurse-submodules", urls[origin], clone.folder);
      // This remote is not fetched, because `git checkout feature` refuses to choose between two.
      await clone.git("remote", "add", "mirror", urls[origin === "http" ? "ssh" : "http"]);
      await clone.sh("npm ci --silent");
      return clone;
    },
    /** Makes the user sign every commit under ~/work with their "ssh" or their "gpg" key, or with null, sign none. */
    signWith(kind) {
      const [format, key] = kind === "gpg" ? ["openpgp", WORK_IDENTITY.email] : ["ssh", join(root, ".ssh/signing")];
      const identity = `[user]\nname = ${WORK_IDENTITY.name}\nemail = ${WORK_IDENTITY.email}\n`;
      const signature = `signingKey = "${key}"\n[gpg]\nformat = ${format}\n[commit]\ngpgSign = true\n`;
      user.write(".gitconfig-work", identity + (kind ? signature : ""));
    },
    async stop() {
      // gpg leaves an agent running for this home.
      const agent = execa("gpgconf", ["--homedir", join(root, ".gnupg"), "--kill", "all"], { reject: false });
      await Promise.all([agent, http.stop(), ssh.stop()]);
    },
  };

  try {
    mkdirSync(colleagueEnv.HOME);
    await configureGit(asColleague("."), { name: "bob", password: passwords.bob }, http.url);
    await configureGit(user, { name: "ada", password }, http.url);
    await configureKeys(user, join(host, "host_key.pub"), ssh.port);
    await user.git("config", "--global", "includeIf.gitdir:~/work/.path", "~/.gitconfig-work");
    team.signWith(signing);
    await publishHistory(colleague, library, http.url);
    return Object.assign(team, { project: await team.clone("app") });
  } catch (error) {
    await team.stop();
    throw error;
  }
}
