import assert from "node:assert/strict";
import { test } from "node:test";
import { firstLineScript } from "../../support/basics.ts";
import { addSchedule, listShows } from "../../support/triggers.ts";
import { sharedThread, system } from "../system.ts";

test("a schedule reaches pi once, with a receipt, and is then listed as ended", async () => {
  const { thread, newlyRead } = await sharedThread();
  system.script = firstLineScript;
  const { schedule } = await addSchedule(thread, "in 1s", "check the deploy");
  const title = `⏰ \\*\\*Schedule ${schedule}\\*\\*`;
  await thread.shows(new RegExp(`^${title} \\(you\\)\n> check the deploy\n-# ✓ Read by pi`));
  await thread.waitForIdle(new RegExp(`^<@\\d+> ${title} has run`));
  await listShows(thread, "schedule", /ended.*\n-# Last run .*✓ reported/);
  assert.deepEqual(newlyRead(), ["check the deploy"]);
});
