import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { buttonsOf } from "../../support/channel-driver.ts";
import { endOf, fetchCode, paste, requireLogin, startOperation } from "../../support/operations.ts";
import { useSystem } from "../../support/system.ts";

let provider;
const system = await useSystem({ prepare: async (harness) => void (provider = await requireLogin(harness)) });
after(() => provider.stop());
const { general } = system;
const authFile = join(system.agentDir, "auth.json");

async function startLogin(...choices) {
  const reply = await startOperation(general, "login", { provider: "playground" });
  for (const choice of choices) await general.press(reply, choice);
  return reply;
}

async function startDeviceLogin() {
  const reply = await startLogin("Sign in with an account", "Enter a code on a page");
  const [, code] = await general.until(() => /Code: `(.*)`/.exec(reply.content));
  return { reply, approve: () => fetch(`${provider.url}/activate?code=${code}`) };
}

test("without a login, a job runs and Stop returns a message; a login in pi's terminal starts those that wait", async () => {
  const thread = system.newThread();
  assert.match(await thread.outcome("cap", { dollars: 3 }), /^✓/);
  const stopped = await thread.say("never mind");
  await thread.becomes(stopped, /Waiting for a login/);
  await thread.command("stop");
  assert.match(await thread.settled(stopped), /^↩/);

  await thread.becomes(await thread.say("one"), /Waiting for a login/);
  await thread.say("two", "queue");
  const plain = await general.mention("three");
  await plain.shows(/^-# Waiting for a login.*will run in order/);
  writeFileSync(authFile, JSON.stringify({ playground: { type: "api_key", key: "playground-from-the-terminal" } }));
  await thread.waitForIdle(/^Read: two/);
  assert.deepEqual(thread.read, ["one", "two"]);
  await plain.waitForIdle(/^Read: three/);
  await plain.shows(/^-# Waited for a login/);
});

test("an expired login points to /login, and the open session then uses the new one", async () => {
  const thread = system.newThread();
  await thread.ask("before");
  provider.expireLogins();
  await thread.say("after");
  const failure = await thread.shows(/no valid login.*\/login/);

  const { reply, approve } = await startDeviceLogin();
  assert.ok(reply.flags & 64);
  await approve();
  assert.match(await endOf(general, reply), /^✓/);
  assert.deepEqual(buttonsOf(reply), []);
  await thread.press(failure, buttonsOf(failure)[0]);
  await thread.until(() => thread.count(/^Read: /) === 2);
  assert.equal(thread.saw("session_start").length, 1);
});

test("an API key is saved without its quotes, an empty one is asked for again, and a second submit changes nothing", async () => {
  const reply = await startLogin("Use an API key");
  await general.becomes(reply, /API key/);
  const [first, second] = [await general.press(reply, "Answer"), await general.press(reply, "Answer")];
  await general.fillIn(first, " ");
  await general.becomes(reply, /That was empty/);
  await general.fillIn(second, "playground-for-an-old-question");
  await paste(general, reply, ' "playground-typed-on-a-phone" ');
  assert.match(await endOf(general, reply), /^✓/);
  assert.equal(JSON.parse(readFileSync(authFile, "utf8")).playground.key, "playground-typed-on-a-phone");
  assert.match((await general.fillIn(second, "playground-too-late")).original.content, /has ended already\.[^>]*$/);
});

test("a wrong API key is refused, and one that cannot be checked replaces the login only if the owner says so", async (t) => {
  const before = readFileSync(authFile, "utf8");
  const wrong = await startLogin("Use an API key");
  await paste(general, wrong, "not-the-right-key");
  assert.match(await endOf(general, wrong), /^⚠.*\n.*refused that key, so nothing was changed.*does not start with/);
  assert.equal(readFileSync(authFile, "utf8"), before);

  const { script } = system;
  t.after(() => void (system.script = script));
  system.script = () => ({ status: 404, error: "No such model" });
  for (const [choice, outcome] of [
    ["Keep the current login", /not saved/],
    ["Replace the current login", /Logged in.*\n⚠ The key was not checked/],
  ]) {
    assert.equal(readFileSync(authFile, "utf8"), before);
    const reply = await startLogin("Use an API key");
    await paste(general, reply, "playground-unchecked");
    await general.press(reply, choice);
    assert.match(await endOf(general, reply), outcome);
  }
  assert.equal(JSON.parse(readFileSync(authFile, "utf8")).playground.key, "playground-unchecked");
});

test("a wrong code fails without being quoted, and leaves the earlier login", async () => {
  const before = readFileSync(authFile, "utf8");
  const reply = await startLogin("Sign in with an account", "Paste a code from a page");
  await paste(general, reply, "oops42");
  assert.match(await endOf(general, reply), /^⚠.*\nThe login failed: The code \[hidden\] is not valid\.\nUse \/login/);
  assert.equal(readFileSync(authFile, "utf8"), before);
});

test("with no provider or an unknown one, a menu pages through all, and Cancel or a newer /login ends it", async () => {
  const older = await startOperation(general, "login", { provider: "sk-in-the-wrong-place" });
  await general.becomes(older, /no provider of that name/);
  assert.doesNotMatch(older.content, /wrong-place/);
  const reply = await startOperation(general, "login", {});
  assert.match(await endOf(general, older), /^✕.*\nA newer \/login/);
  await general.until(() => buttonsOf(reply)[0] === "Playground AI (logged in)");
  await general.press(reply, "More…");
  await general.until(() => !buttonsOf(reply).includes("Playground AI (logged in)"));
  await general.press(reply, "Cancel");
  assert.match(await endOf(general, reply), /^✕.*\nCancelled/);
  assert.equal((await general.suggestions("login", "provider", "playg"))[0].value, "playground");
});

test("a login outlives a restart of the edge, and says so when the worker's restart has ended it", async () => {
  const { reply, approve } = await startDeviceLogin();
  await system.edge.stop();
  await approve();
  await system.startEdge();
  assert.match(await endOf(general, reply), /^✓/);

  const lost = await startDeviceLogin();
  system.killWorker();
  assert.match(await endOf(general, lost.reply), /^⚠.*\nThe worker restarted/);
});

test("when Discord no longer takes edits of the reply, the outcome comes as a DM", async () => {
  await system.setTimeouts({ replyCreationMs: 2_000 });
  const { approve } = await startDeviceLogin();
  system.discord.intercept = ({ method, path }, serve) =>
    method === "PATCH" && path.includes("/webhooks/")
      ? Response.json({ code: 50027, message: "Invalid Webhook Token" }, { status: 401 })
      : serve();
  await approve();
  const isOutcome = ({ content }) => content.startsWith("✓ **Log in");
  await general.until(() =>
    [...system.discord.world.channels.values()].some(({ type, messages }) => type === 1 && messages.some(isOutcome)),
  );
});

test("only the owner may log in or answer, and an offline machine is refused without quoting the answer", async () => {
  const member = { id: "42", username: "member" };
  await system.changeSettings({ TILLER_ALLOW_USERS: member.id });
  await system.worker.stop();
  await system.startWorker();
  assert.match((await general.command("login", {}, member)).original.content, /^Only the bot's owner/);
  assert.deepEqual(await general.suggestions("login", "provider", "", member), []);

  const reply = await startLogin("Sign in with an account", "Paste a code from a page");
  const form = await general.press(reply, "Answer");
  const code = await fetchCode(provider);
  assert.match((await general.fillIn(form, code, member)).original.content, /^Only the bot's owner/);
  await system.worker.stop();
  assert.match(await endOf(general, reply), /^✕.*\nThe worker was stopped/);
  assert.match(
    (await general.fillIn(form, code)).original.content,
    /^⚠ Not done: (laptop is offline|this has ended)[^>]*$/,
  );
  assert.match((await general.command("login")).original.content, /^⚠ Not done: laptop is offline/);
});
