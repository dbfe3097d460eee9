// A thread's members and context file, and what /status says of it.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { makeRepo, writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({
  prepare: ({ folder }) => writeFiles(folder, { "AGENTS.md": "Always answer in haiku." }),
});
const { world } = system.discord;

test("whoever uses /pi in a channel joins its thread, where base: is then refused", async () => {
  const thread = await system.newChannel().open("hello");
  await eventually(() => thread.channel.members.has(world.owner.id));
  await thread.waitForIdle(/^Read: hello/);
  assert.match(await thread.outcome("pi", { prompt: "again", base: "undefined" }), /only chooses where a new thread/);
});

test("/status has the branch that /sh or the user has just switched to", async (t) => {
  const repo = makeRepo(system.folder);
  t.after(() => rmSync(join(system.folder, ".git"), { recursive: true }));
  const thread = system.newThread();
  await thread.outcome("pi", { prompt: "hello", worktree: false });
  await thread.waitForIdle(/^Read: hello/);
  const branch = async () => /Branch: `(.*)`/.exec((await thread.command("status")).original.content)?.[1];
  await thread.outcome("sh", { command: "git switch -c by-sh" });
  assert.equal(await branch(), "by-sh");
  await eventually(async () =>
    (await thread.command("threads", { search: "by-sh" })).original.content.includes(`<#${thread.id}>`),
  );
  repo.git("switch", "-c", "by-user");
  await eventually(async () => (await branch()) === "by-user");
  repo.git("switch", "--detach");
  await eventually(async () => (await branch()) === undefined);
});

test("the project's context file reaches the model, and /status describes the thread", async () => {
  const thread = system.newThread();
  await thread.ask("hello");
  assert.match(system.requests.at(-1).raw, /Always answer in haiku/);
  assert.match(
    await thread.status(),
    /^\*\*Idle\*\* on .*laptop.*\nProject: My App.*\nSandbox: off\nModel: scripted, thinking off\nContext: \d+% full\nCost: \$0\.00\nNothing is unread\.$/,
  );
});
