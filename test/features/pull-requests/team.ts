// A system whose projects have the default settings and a remote on the stand-in for GitHub, where colleagues also push.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { startGitHub } from "../../../src/playground/github/server.ts";
import { thenShows, useDefaultProjects } from "../../support/projects.ts";
import { repoAt } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

export async function useTeam(projects, options) {
  const scratch = mkdtempSync(join(tmpdir(), "tiller-github-"));
  const github = await startGitHub(scratch);
  after(() => github.close().then(() => rmSync(scratch, { recursive: true })));
  const usable = Object.entries(projects).map(([name, settings]) => [
    name,
    { ...settings, ...(NEEDS_SANDBOX.skip && { sandbox: undefined }) },
  ]);
  const used = await useDefaultProjects(Object.fromEntries(usable), {
    env: github.env,
    pullRequestPollMs: 500,
    ...options,
  });
  for (const [name, repo] of Object.entries(used.repos)) {
    repo.git("remote", "add", "origin", await github.addRepository(`acme/${name}`, repo.folder));
    repo.git("update-ref", "refs/remotes/origin/main", "main");
  }
  const remoteOf = (fullName) => repoAt(join(scratch, "repositories", `${fullName}.git`));
  return {
    ...used,
    github,
    remoteOf,
    /** Commits files to a branch on the remote, which begins at `main` if it is new. */
    pushAsColleague(fullName, branch, files) {
      const clone = repoAt(mkdtempSync(join(scratch, "clone-")));
      clone.git(
        "clone",
        "-q",
        "-c",
        "user.name=Bo",
        "-c",
        "user.email=bo@example.invalid",
        remoteOf(fullName).folder,
        ".",
      );
      clone.git("switch", "-q", ...(clone.git("ls-remote", "origin", branch) ? [branch] : ["-c", branch]));
      clone.commit(files, "By a colleague");
      clone.git("push", "-q", "origin", branch);
    },
    /** Opens a pull request with these values in the form. */
    async openPullRequest(thread, values) {
      const summary = await thread.diff();
      const post = await thenShows(
        thread,
        () => thread.pressDiffButton(summary, "Open PR", values),
        /pull request #\d+/,
      );
      return { post, number: Number(/#(\d+)/.exec(post.content)[1]) };
    },
    /** Has the model answer each message that matches by running the next of these commands. */
    fixWith(pattern, ...commands) {
      const usual = used.system.script;
      used.system.script = (request) => {
        const last = request.messages.at(-1);
        if (last.role !== "user" || !pattern.test(last.text) || commands.length === 0) return usual(request);
        const command = commands.shift();
        return {
          tools: [{ name: "bash", args: { command: typeof command === "function" ? command(last.text) : command } }],
        };
      };
    },
  };
}

/** Presses a button, and returns the first later message that matches. */
export const pressFor = (thread, message, label, pattern) =>
  thenShows(thread, () => thread.press(message, label), pattern);
