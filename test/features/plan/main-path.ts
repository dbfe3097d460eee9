import assert from "node:assert/strict";
import { test } from "node:test";
import { firstLineScript, latestUserMessages } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { sharedThread, system, worktreeOf } from "../system.ts";

test("pi cannot write while it plans, and can once the plan is approved", async () => {
  const { thread } = await sharedThread();
  const write = { tools: [{ name: "write", args: { path: "planned.txt", content: "done\n" } }] };
  system.script = (request) => (latestUserMessages(request).length > 0 ? write : firstLineScript(request));
  await thread.command("pi", { prompt: "Add a file", plan: true });
  const plan = await thread.shows(/^Output: This tool is not available now[^]*\n-# This is a plan\./);
  assert.deepEqual(buttonsOf(plan), ["Approve", "Revise"]);
  assert.ok(!worktreeOf(thread).git("status", "--short").includes("planned.txt"));

  await thread.press(plan, "Approve");
  await thread.waitForIdle(/^Output: .*planned\.txt/);
  assert.equal(worktreeOf(thread).read("planned.txt"), "done\n");
  await thread.until(() => buttonsOf(plan).length === 0);
});
