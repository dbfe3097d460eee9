import assert from "node:assert/strict";
import { after, test } from "node:test";
import { endOf, fetchCode, paste, requireLogin, startOperation } from "../../support/operations.ts";
import { useSystem } from "../../support/system.ts";

let provider;
const system = await useSystem({ prepare: async (harness) => void (provider = await requireLogin(harness)) });
after(() => provider.stop());

test("a message waits for a login, and runs once /login has signed in", async () => {
  const { general } = system;
  const thread = await general.open("first");
  await thread.shows(/first\n-# ⏳ Waiting for a login.*\/login/);

  const reply = await startOperation(general, "login", { provider: "Playground" });
  await general.press(reply, "Sign in with an account");
  await general.press(reply, "Paste a code from a page");
  await paste(general, reply, await fetchCode(provider));
  assert.match(await endOf(general, reply), /^✓.*\nLogged in/);

  await thread.waitForIdle(/^Read: first/);
  assert.deepEqual(thread.read, ["first"]);
});
