import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { changeSetting, endOf, openSettings, operate } from "../../support/operations.ts";
import { run } from "../../support/projects.ts";
import { writeFiles } from "../../support/repo.ts";
import { sharedThread, start, system } from "../system.ts";

test("/project add serves a folder, in which pi then works, and /project remove takes it off the list", async () => {
  const { general } = system;
  const listed = async () => (await general.suggestions("pi", "project", "shop")).map(({ name }) => name);
  writeFiles(join(system.projectRoot, "shop"), { "sign.txt": "open\n" });
  assert.match(await operate(general, "project add", { folder: "shop" }), /^✓.*\nAdded shop, in /);
  assert.deepEqual(await listed(), ["shop"]);
  await (await start("shop", "cat sign.txt")).shows(/^Output: open/);
  assert.match(await operate(general, "project remove", { name: "shop" }), /^✓.*\nRemoved shop/);
  assert.deepEqual(await listed(), []);
});

test("/project settings gives a running thread's commands a variable", async () => {
  const { thread } = await sharedThread();
  const menu = await openSettings(thread);
  assert.match(await changeSetting(thread, menu, "Set variables", "STAGE=staging"), /Settings of app[^]*STAGE=staging/);
  await thread.press(menu, "Done");
  assert.match(await endOf(thread, menu), /^✓.*\nSaved env\.$/);
  assert.equal(await run(thread, "echo $STAGE"), "staging");
});
