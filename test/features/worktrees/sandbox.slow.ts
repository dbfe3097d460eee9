// A worktree's setup in a sandboxed project.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { numberedLines, useProjects } from "../../support/projects.ts";
import { makeRepo } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const sandbox = { hosts: [], write: [] };
const files = { "a.txt": numberedLines(20), ".gitignore": ".env\nbuilt\n", ".worktreeinclude": ".env\n" };
const { system, start, worktreeOf } = await useProjects(
  {
    split: { files, sandbox, worktree: true, setup: "cp .env built; touch ~/escaped; true" },
  },
  {
    env: { GIT_ALLOW_PROTOCOL: "file" },
    prepare({ split }, { root }) {
      split.write(".env", "from the project\n");
      split.git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        makeRepo(join(root, "lib")).folder,
        "lib",
      );
      split.git("commit", "-qm", "Add lib");
    },
  },
);

test("the setup runs inside, after the included files and the submodules", NEEDS_SANDBOX, async () => {
  const thread = await start("split", "cat built lib/README.md");
  await thread.shows(/^Output: from the project\nhello/);
  assert.ok(!existsSync(join(system.root, "escaped")));
});

test("a repository that a command has put in a submodule's place is used only inside", NEEDS_SANDBOX, async () => {
  const marker = join(system.root, "ran-outside");
  // A fork's worktree is set up only when something needs that, and /diff does not.
  const parent = await start("split", "true");
  await parent.command("fork");
  const opened = await parent.threadOf({ id: /<#(\d+)>/.exec((await parent.shows(/^Forked into/)).content)[1] });
  const plant = [
    "cd lib && git init -q",
    "git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m A",
    `git config remote.origin.url . && git config remote.origin.uploadpack 'touch ${marker}; false'`,
  ];
  await opened.diff();
  execSync(plant.join(" && "), { cwd: worktreeOf(opened).folder });
  await opened.say("$ true");
  await opened.shows(/setup did not finish/);
  assert.ok(!existsSync(marker));
});
