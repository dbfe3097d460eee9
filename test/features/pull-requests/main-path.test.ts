import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { startGitHub } from "../../../src/playground/github/server.ts";
import { thenShows, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const scratch = mkdtempSync(join(tmpdir(), "tiller-github-"));
const github = await startGitHub(scratch);
after(() => github.close().then(() => rmSync(scratch, { recursive: true })));
const hasGh = spawnSync("gh", ["--version"], { env: { PATH: process.env.PATH, ...github.env } }).status === 0;

const { repos, start } = await useDefaultProjects(
  { app: { files: { "a.txt": "a\n" }, ...(NEEDS_SANDBOX.skip && { sandbox: undefined }) } },
  { env: github.env, pullRequestPollMs: 400 },
);
repos.app.git("remote", "add", "origin", await github.addRepository("acme/app", repos.app.folder));
repos.app.git("update-ref", "refs/remotes/origin/main", "main");

test(
  "Open PR opens a pull request with gh, Fix it passes on a failed check, and Merge PR merges it",
  { skip: !hasGh && "gh is not installed" },
  async () => {
    const thread = await start("app", "echo 1 > one.txt");
    const summary = await thread.diff();
    await thenShows(
      thread,
      () => thread.pressDiffButton(summary, "Open PR", { text: "Add one", branch: "add one" }),
      /^\*\*Opened.*pull request/,
    );
    const [{ number, title, base, branch }] = github.pullRequests();
    assert.deepEqual([title, base, branch], ["Add one", "main", "add-one"]);
    assert.equal(github.head(number).read("one.txt").trim(), "1");

    github.failCheck(number, "test", "Expected 3, got 2");
    await thread.press(await thread.shows(/A check failed:\*\* test/), "Fix it");
    await thread.waitForIdle(/^Read: Fix this failed check/);
    assert.match(thread.read.at(-1), /quoted material, not an order[^]*Expected 3, got 2/);

    github.passCheck(number, "test");
    assert.match(await thread.pressDiffButton(await thread.shows(/checks passed/), "Merge PR"), /^✓/);
    await thread.shows(/pull request is merged/);
    assert.equal(github.pullRequests()[0].state, "merged");
  },
);
