import assert from "node:assert/strict";
import { test } from "node:test";
import { MessageFlags } from "discord-api-types/v10";
import { buttonsOf } from "../../support/channel-driver.ts";
import { endOf, startOperation } from "../../support/operations.ts";
import { friend } from "../../support/projects.ts";
import { system } from "../system.ts";

test("an operation asks in a private reply, which only the owner can cancel", async () => {
  const { general } = system;
  const reply = await startOperation(general, "login", {});
  await general.until(() => buttonsOf(reply).includes("More…"));
  assert.ok(reply.flags & MessageFlags.Ephemeral);
  assert.match((await general.press(reply, "Cancel", friend)).original.content, /owner/);
  await general.press(reply, "Cancel");
  assert.match(await endOf(general, reply), /^✕.*\nCancelled/);
  assert.deepEqual(buttonsOf(reply), []);
});
