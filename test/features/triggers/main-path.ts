import assert from "node:assert/strict";
import { test } from "node:test";
import { firstLineScript } from "../../support/basics.ts";
import { addHook, listShows, respondTo } from "../../support/triggers.ts";
import { sharedThread, system } from "../system.ts";

test("a trigger is listed with the outcome of its last run, and runs no more once it is removed", async () => {
  const { thread, newlyRead } = await sharedThread();
  system.script = firstLineScript;
  const hook = await addHook(thread, "watch the build");
  await hook.post({ build: 1 });
  await thread.waitForIdle(new RegExp(`Hook ${hook.number}\\*\\* has run`));
  await listShows(thread, "hook", new RegExp(`Hook ${hook.number}\\b[^]*Last run .*✓ reported`));
  await respondTo(thread, "hook remove", { hook: hook.number });
  assert.match(await hook.post({ build: 2 }), /^404 /);
  assert.deepEqual(newlyRead(), ["watch the build"]);
});
