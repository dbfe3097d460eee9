// A move needs a second machine, so move.slow.ts has the stories in which one happens.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedThread } from "../system.ts";

test("/move offers no machine while there is only one, and refuses a name that no machine has", async () => {
  const { thread } = await sharedThread();
  assert.deepEqual(await thread.suggestions("move", "machine", ""), []);
  assert.match((await thread.command("move", { machine: "server" })).original.content, /^No one machine/);
});
