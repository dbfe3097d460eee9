// /fork in a sandboxed project.
import { test } from "node:test";
import { useProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const sandbox = { hosts: [], write: [] };
const { start } = await useProjects({ split: { files: { "a.txt": "a\n" }, sandbox, worktree: true } });

test("a fork from an earlier message gets that time's files", NEEDS_SANDBOX, async () => {
  const thread = await start("split", "echo one > b.txt");
  await thread.ask("$ echo two > b.txt");
  await thread.command("fork", { from: "echo two", prompt: "$ cat b.txt" });
  const [, id] = /<#(\d+)>/.exec((await thread.shows(/<#\d+>/)).content);
  await (await thread.threadOf({ id })).waitForIdle(/^Output: one$/);
});
