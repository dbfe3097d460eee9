import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { endOf, fetchCode, operate, paste, requireLogin, startOperation } from "../../support/operations.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { useSystem } from "../../support/system.ts";

let provider;
const system = await useSystem({
  hasProjectRoot: true,
  workerSettings: NEEDS_SANDBOX.skip ? { TILLER_SANDBOX: false } : {},
  prepare: async (harness) => void (provider = await requireLogin(harness)),
});
after(() => provider.stop());

test("a machine with no login gets a project and a login from Discord, and its waiting messages then run", async () => {
  const channel = system.newChannel();
  mkdirSync(join(system.projectRoot, "shop"), { recursive: true });
  assert.match(await operate(channel, "project add", { folder: "shop" }), /^✓.*\nAdded shop, in /);

  const thread = await channel.open("first", { project: "shop" });
  await thread.shows(/first\n-# ⏳ Waiting for a login.*\/login/);
  await thread.becomes(await thread.say("$ pwd", "queue"), /Waiting for a login/);

  const reply = await startOperation(channel, "login", { provider: "Playground" });
  await channel.press(reply, "Sign in with an account");
  await channel.press(reply, "Paste a code from a page");
  await channel.becomes(reply, /\[Open 127.0.0.1:\d+\]\(http:.*\/authorize\)/);
  await paste(channel, reply, await fetchCode(provider));
  assert.match(await endOf(channel, reply), /^✓ \*\*Log in to Playground AI\*\* on \*\*laptop\*\*\nLogged in/);

  await thread.waitForIdle(/^Output: .*\/code\/shop/);
  assert.deepEqual(thread.read, ["first", "$ pwd"]);
});
