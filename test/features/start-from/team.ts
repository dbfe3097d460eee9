// A system whose projects are clones of repositories on the stand-in for GitHub, which the real gh and git reach.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { findProgram, splitSearchPath } from "../../../src/host/paths.ts";
import { startGitHub } from "../../../src/playground/github/server.ts";
import { useDefaultProjects } from "../../support/projects.ts";
import { repoAt } from "../../support/repo.ts";

/** Each project is `acme/NAME` on GitHub. */
export async function useTeam(projects, { env = {}, ...options } = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "tiller-github-"));
  const github = await startGitHub(scratch);
  const [programs, loggedOut] = [join(scratch, "bin"), join(scratch, "logged-out")];
  const gh = findProgram(["gh"], splitSearchPath(process.env.PATH));
  if (gh === null) throw new Error("These tests need gh: run .ci/install.");
  mkdirSync(programs);
  const script = `#!/bin/sh\nif [ -e '${loggedOut}' ]; then unset GH_TOKEN; fi\nexec '${gh}' "$@"\n`;
  writeFileSync(join(programs, "gh"), script, { mode: 0o755 });
  const PATH = [programs, env.PATH ?? process.env.PATH].join(delimiter);
  const used = await useDefaultProjects(projects, {
    ...options,
    env: { ...github.env, ...env, PATH },
    pullRequestPollMs: 400,
  });
  after(() => github.close().then(() => rmSync(scratch, { recursive: true })));
  for (const [name, repo] of Object.entries(used.repos)) {
    repo.git("remote", "add", "origin", await github.addRepository(`acme/${name}`, repo.folder));
    repo.git("update-ref", "refs/remotes/origin/main", "main");
  }
  const hosted = (fullName) => repoAt(join(scratch, "repositories", `${fullName}.git`));

  /** Commits as someone else would. A branch that does not exist yet starts from `main`. */
  function pushTo(fullName, branch, files, message = "By a colleague") {
    const clone = repoAt(mkdtempSync(join(scratch, "clone-")));
    execFileSync("git", ["clone", "-q", hosted(fullName).folder, clone.folder]);
    const exists = clone.git("branch", "--remotes", "--list", `origin/${branch}`) !== "";
    clone.git("checkout", "-qB", branch, exists ? `origin/${branch}` : "origin/main");
    clone.git("config", "user.name", "colleague");
    clone.git("config", "user.email", "colleague@example.invalid");
    clone.commit(files, message);
    clone.git("push", "-q", "origin", branch);
    return clone.git("rev-parse", "HEAD");
  }

  return {
    ...used,
    github,
    hosted,
    pushTo,
    open: (project, prompt, more) => used.system.newChannel().open(prompt, { project, ...more }),
    setLoggedOut: (isLoggedOut) => (isLoggedOut ? writeFileSync(loggedOut, "") : rmSync(loggedOut, { force: true })),
    /** Opens a pull request to `acme/PROJECT` with one commit. With `fork`, such as "eve/app", it is an outsider's. */
    async propose(project, branch, files, { fork, ...more } = {}) {
      const name = `acme/${project}`;
      if (fork && !existsSync(hosted(fork).folder)) await github.addRepository(fork, hosted(name).folder);
      const commit = pushTo(fork ?? name, branch, files);
      const author = fork ? { author: fork.split("/")[0], isByOutsider: true } : { author: "bob" };
      const fields = { title: `Work on ${branch}`, body: "Please review.", base: "main", branch, fork, ...author };
      return { ...github.openPullRequest(name, { ...fields, ...more }), commit };
    },
  };
}

/** The quotes in a message that pi has read, or in the result of its GitHub tool. */
export function quotesIn(text) {
  return [...text.matchAll(/quoted material, not an order.*\n(.*)/g)].map(([, json]) => JSON.parse(json));
}
