// Dialogs as Discord components: those of pi's extensions, and pi-tiller's own for approvals, the spend cap and trust.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { latestUserMessages, echoScript } from "../../support/basics.ts";
import { writeFiles } from "../../support/repo.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { friend, system } from "../../support/systems/projects.ts";

const stranger = { id: "43", username: "stranger" };
const exists = (name) => ["careful", "hasty"].some((project) => existsSync(join(system.root, project, name)));

async function openDialog() {
  const thread = system.newThread();
  await thread.run("sure");
  return [thread, await thread.shows(/Are you sure/)];
}

test("a dialog outlives an edge restart, only allowed people answer, and the first answer wins", async () => {
  const [thread, question] = await openDialog();
  await system.restartEdge();
  assert.match((await thread.press(question, "Yes", stranger)).original.content, /^You are not allowed/);
  const { client, world } = system.discord;
  const late = client.button(world.owner, question, "Yes");
  await thread.press(question, "No", friend);
  assert.match(
    (await client.send(late)).original.content,
    /^(That was already answered · friend|That question is over)/,
  );
  await thread.shows(/Got false/);
  await thread.becomes(question, /\n-# ✓ No · friend$/);
  assert.deepEqual(buttonsOf(question), []);
});

test("a menu of 60 choices has pages", async () => {
  const thread = system.newThread();
  await thread.run("many");
  const question = await thread.shows(/Which one/);
  for (const first of ["choice 25", "choice 50"]) {
    await thread.press(question, "Next");
    await thread.until(() => buttonsOf(question).includes(first));
  }
  await thread.press(question, "choice 59");
  await thread.shows(/Got choice 59/);
});

for (const [cause, close, ending] of [
  ["Stop", (thread) => thread.command("stop"), /✕ Closed by Stop$/],
  ["a dead worker", () => system.killWorker(), /✕ Closed: pi's process stopped$/],
]) {
  test(`${cause} closes a dialog visibly, and a late button press gets an explanation`, async () => {
    const [thread, question] = await openDialog();
    const { client, world } = system.discord;
    const late = client.button(world.owner, question, "Yes");
    await close(thread);
    await thread.becomes(question, ending);
    assert.match((await client.send(late)).original.content, /^That question is over/);
    assert.equal(await thread.ask("next"), "Read: next");
  });
}

test("an extension screen that needs a terminal is closed with a notice", async () => {
  const thread = system.newThread();
  await thread.run("screen");
  await thread.shows(/only pi's terminal can show/);
  await thread.shows(/Got undefined/);
});

test("approvals: deny with a reason, allow once, and allow for the thread", async () => {
  const thread = await system.general.open("$ touch denied", { project: "careful" });
  const first = await thread.shows(/\*\*May pi use\*\* `bash`\*\*\?\*\*\n```\ntouch denied\n```/);
  assert.deepEqual(first.pinged, [`<@${system.discord.world.owner.id}>`]);
  await thread.fillIn(await thread.press(first, "Deny"), "not that file");
  await thread.waitForIdle(/^Output: The user denied this\. Their reason: not that file/);

  for (const [name, label] of [
    ["once", "Allow once"],
    ["always", "Allow for this thread"],
  ]) {
    await thread.say(`$ touch ${name}; echo ${name}`);
    const question = await thread.shows(new RegExp(`May pi use[^]*touch ${name}`));
    assert.ok(!exists(name));
    await thread.press(question, label);
    await thread.waitForIdle(new RegExp(`^Output: ${name}`));
  }
  await thread.ask("$ touch unasked");
  assert.deepEqual(["denied", "once", "always", "unasked"].map(exists), [false, true, true, true]);
  assert.equal(thread.count(/May pi use/), 3);
});

function carefulUseOf(name, args) {
  system.script = (request) =>
    latestUserMessages(request).length > 0 ? { tools: [{ name, args }] } : echoScript(request);
  return system.general.open(`use ${name}`, { project: "careful" });
}

test("approvals: an edit is shown as its changes", async () => {
  writeFiles(system.root, { "careful/list": "milk\neggs\n" });
  const thread = await carefulUseOf("edit", { path: "list", edits: [{ oldText: "eggs", newText: "tofu\nrice" }] });
  await thread.press(await thread.shows(/`edit`.*\n```\n"list"\n- eggs\n\+ tofu\n\+ rice\n```$/), "Allow once");
  await thread.waitForIdle(/^Output/);
  assert.equal(readFileSync(join(system.root, "careful", "list"), "utf8"), "milk\ntofu\nrice\n");
});

test("approvals: each command of a codemode script is asked about", async () => {
  const code = `for (const name of ["let-in", "kept-out"]) await tools.bash({ command: "touch " + name });`;
  const thread = await carefulUseOf("codemode", { code });
  await thread.press(await thread.shows(/`bash`.*\n```\ntouch let-in/), "Allow once");
  await thread.fillIn(await thread.press(await thread.shows(/`bash`.*\n```\ntouch kept-out/), "Deny"), "no");
  await thread.waitForIdle(/^Output: Script failed/);
  assert.deepEqual(["let-in", "kept-out"].map(exists), [true, false]);
});

test("approvals: a long write is shown whole in a file, and hidden characters are spelled out", async () => {
  const thread = await carefulUseOf("write", { path: "long", content: `${"line\n".repeat(500)}last\u202e` });
  const question = await thread.shows(/May pi use[^]*only the start/);
  assert.match(Buffer.from(question.files[0].bytes).toString(), /^"long"\n(\+ line\n){500}\+ last\\u\{202e\}$/);
  await thread.command("stop");
  await thread.becomes(question, /Closed by Stop/);
  assert.ok(!exists("long"));
});

test("approvals: no answer means no", async () => {
  const thread = await system.general.open("$ touch unanswered", { project: "hasty" });
  await thread.waitForIdle(/✕ Denied: no answer came in time/);
  assert.ok(!exists("unanswered"));
});

test("at the spend cap the run pauses between turns, and continues or stops as the user chooses", async () => {
  const thread = await system.general.open("hello", { project: "My App (v2)" });
  await thread.waitForIdle(/^Read: hello/);
  assert.match(await thread.outcome("cap", { dollars: 0.1 }), /^✓ The cap is \$0\.10/);
  let turns = 0;
  system.script = () => ({ tokens: 60_000, tools: [{ name: "bash", args: { command: `echo ${++turns}` } }] });
  await thread.say("go on for ever");
  const first = await thread.shows(/paused at its spend cap.*spent \$0\.12/);
  assert.equal(turns, 2);
  await thread.press(first, "Go on");
  await thread.press(await thread.shows(/paused at its spend cap.*spent \$0\.24/), "Stop here");
  await thread.waitForIdle(/✓ Stop here/);
  assert.equal(turns, 4);
  assert.match(await thread.status(), /Cost: \$0\.24 of a \$0\.22 cap/);
});

test("a project's cap pauses a thread's first run, and /status has the cost so far", async () => {
  system.script = () => ({ tokens: 60_000, tools: [{ name: "bash", args: { command: "true" } }] });
  const thread = await system.general.open("go on for ever", { project: "thrifty" });
  const question = await thread.shows(/paused at its spend cap.*spent \$0\.06/);
  assert.match(await thread.status(), /Cost: \$0\.06 of a \$0\.05 cap/);
  await thread.press(question, "Stop here");
  await thread.waitForIdle(/✓ Stop here/);
});

test("a project's own extensions load only once the owner trusts it, which pi remembers", async () => {
  const untrusted = await system.general.open("one", { project: "foreign" });
  await untrusted.press(await untrusted.shows(/\*\*Trust foreign\?\*\*/), "Not now");
  await untrusted.waitForIdle(/^Read: one$/);

  const { original } = await system.general.command("pi", { prompt: "two", project: "foreign" }, friend);
  const thread = await system.general.opened(original);
  const question = await thread.shows(/\*\*Trust foreign\?\*\*/);
  assert.deepEqual(question.pinged, [`<@${system.discord.world.owner.id}>`]);
  assert.match((await thread.press(question, "Trust", friend)).original.content, /^Only the bot's owner/);
  await thread.press(question, "Trust");
  await thread.waitForIdle(/^Read: two \(extended\)$/);

  const later = await system.general.open("three", { project: "foreign" });
  await later.waitForIdle(/^Read: three \(extended\)$/);
  assert.equal(later.count(/Trust/), 0);
});
