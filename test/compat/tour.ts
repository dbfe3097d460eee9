// Scenarios for the machine "desktop" that together use every frame, event, job, report, question and query.
// Only user actions drive them, never a signal from the test to a tool, so either side of a recording can be replayed.
import assert from "node:assert/strict";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../support/program.ts";
import { ChannelDriver } from "../support/channel-driver.ts";

const PI = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");

async function threadIn(harness, project, prompt, more) {
  const thread = harness.newThread();
  await thread.command("pi", { prompt, project, ...more });
  return thread;
}

/** Waits for the next question that matches and still has its buttons. */
function question(thread, pattern) {
  const isOpen = ({ content, components }) => pattern.test(content) && components.length > 0;
  return thread.until(() => thread.channel.messages.find(isOpen));
}

async function answer(thread, pattern, label, text) {
  const asked = await question(thread, pattern);
  const pressed = await thread.press(asked, label);
  if (text !== undefined) await thread.fillIn(pressed, text);
  await thread.until(() => asked.components.length === 0);
}

/** Waits until the worker has reported that pi holds a message in its queue. */
function taken(harness, relay, id, times = 1) {
  const isTaken = (event) => event.kind === "taken" && event.id === id;
  return harness.watch.until(() => relay.log.filter(({ frame }) => frame?.events?.some(isTaken)).length >= times);
}

export const TOUR = {
  async "a steered task, with approvals"(harness, { relay }) {
    const thread = await threadIn(harness, "careful", "$ echo first");
    await question(thread, /May pi use/);
    await taken(harness, relay, (await thread.command("pi", { prompt: "use tabs" })).id);
    await answer(thread, /May pi use/, "Allow once");
    await thread.waitForIdle(/^Read: use tabs/);
    assert.deepEqual(harness.modelSaw(), ["$ echo first", "use tabs"]);
    await thread.say("$ echo second");
    await answer(thread, /May pi use/, "Deny", "not that");
    await thread.waitForIdle(/^Output: .*not that/);
    await thread.say("$ echo third");
    await answer(thread, /May pi use/, "Allow for this thread");
    await thread.waitForIdle(/^Output: third/);
  },

  async "an edited steer, Stop, and a second thread in the same folder"(harness, { relay }) {
    const thread = await threadIn(harness, "notes", "$ sleep 600");
    const progress = await thread.shows(/^\*\*Working[^]*sleep 600/);
    const other = await threadIn(harness, "notes", "me too", { worktree: true });
    await other.waitForIdle(/^Read: me too/);
    await other.shows(/working in the same folder/);
    const plain = thread.write("use spaces");
    await taken(harness, relay, plain.id);
    harness.discord.world.rewrite(plain, "use two spaces");
    await taken(harness, relay, plain.id, 2);
    const steer = await thread.command("pi", { prompt: "and be brief" });
    await taken(harness, relay, steer.id);
    await thread.becomes(steer.original, /current step/);
    await thread.press(progress, "Stop");
    await thread.becomes(steer.original, /Returned unread by Stop/);
    await thread.fillIn(await thread.press(steer.original, "Edit"), "be very brief");
    await thread.waitForIdle(/^Read: .*be very brief/);
    await thread.command("clear");
    await thread.ask("afresh");
    assert.deepEqual(harness.modelSaw(), ["afresh"]);
  },

  async "dialogs and autocomplete"(harness) {
    const thread = await threadIn(harness, "notes", "hello");
    await thread.waitForIdle(/^Read: hello/);
    const values = async (...args) => (await thread.suggestions(...args)).map(({ value }) => value);
    assert.deepEqual(await values("run", "command", "confirm"), ["confirm"]);
    assert.deepEqual(await values("model", "name", "thinker"), ["scripted/thinker"]);
    assert.deepEqual(await values("thinking", "level", "off"), ["off"]);
    assert.equal((await values("fork", "from", "hello")).length, 1);
    await thread.run("confirm");
    await answer(thread, /Are you sure/, "Yes");
    await thread.waitForIdle(/Got true/);
    await thread.run("select");
    await thread.press(await question(thread, /Which one/), "Next");
    await answer(thread, /Which one/, "choice 25");
    await thread.waitForIdle(/Got choice 25/);
    await thread.run("input");
    await answer(thread, /Your name/, "Answer", "Ada");
    await thread.waitForIdle(/Got Ada/);
  },

  async "trust, the spend cap and a failed run"(harness) {
    const thread = await threadIn(harness, "foreign", "one");
    await answer(thread, /Trust foreign/, "Not now");
    await thread.waitForIdle(/^Read: one$/);
    assert.match(await thread.outcome("cap", { dollars: 0.05 }), /^✓/);
    await thread.say("spend");
    await answer(thread, /spend cap/, "Go on");
    await thread.waitForIdle(/^Output: spent/);
    await thread.say("fail");
    await thread.waitForIdle(/out of order/);
  },

  async "files in both directions, and the jobs on a session"(harness) {
    const { client, world } = harness.discord;
    const thread = await threadIn(harness, "notes", "send todo.txt");
    await thread.waitForIdle(/^Output: Sent/);
    assert.equal(Buffer.from((await thread.shows(/Here\./)).files[0].bytes).toString(), "buy milk\n");
    const upload = { name: "list.txt", bytes: Buffer.from("eggs\n") };
    await client.send(client.command(world.owner, thread.channel, "pi", { prompt: "see the list" }, upload));
    await thread.waitForIdle(/^Read: see the list/);
    assert.match(harness.modelSaw().at(-1), /list\.txt/);
    assert.match(await thread.outcome("model", { name: "no such" }), /^⚠/);
    assert.match(await thread.outcome("model", { name: "scripted/thinker" }), /^✓.*thinker/);
    assert.match(await thread.outcome("thinking", { level: "high" }), /^✓.*high/);
    assert.match(await thread.outcome("compact", { instructions: "keep the list" }), /^✓ Compacted/);
    assert.match(await thread.outcome("export"), /^✓/);
    const { files } = await thread.shows(/^The session so far/);
    assert.match(Buffer.from(files[0].bytes).toString(), /^<!DOCTYPE html>[^]*<\/html>\s*$/);
    await thread.command("fork");
    const [, id] = /<#(\d+)>/.exec((await thread.shows(/^Forked into/)).content);
    await new ChannelDriver(harness, world.channel(id)).waitForIdle(/^pi last said/);
  },

  async "the git jobs"(harness) {
    const thread = await threadIn(harness, "app", "$ echo b > b.txt");
    await thread.waitForIdle(/^Output/);
    const summary = await thread.diff();
    assert.match(Buffer.from(summary.files[0].bytes).toString(), /^\+b$/m);
    assert.match(await thread.pressDiffButton(summary, "Commit", "Add b"), /^✓ Committed 1 file/);
    assert.match(await thread.pressDiffButton(summary, "Push"), /^✓ Pushed/);
    assert.match(await thread.pressDiffButton(summary, "Merge"), /^✓ Merged/);
    await thread.ask(`$ for at in . ../../../app; do (cd $at; echo $at > a.txt; git commit -qam Clash); done`);
    assert.match(await thread.pressDiffButton(summary, "Merge"), /^✓ Not merged yet/);
    await thread.waitForIdle(/^Read: Merging/);
  },

  async "the terminal: /resume, and the hand-off"(harness, { desktop }) {
    const options = { cwd: join(harness.root, "notes"), env: harness.env, extendEnv: false, stdin: "ignore" };
    await execa(process.execPath, [PI, "-p", "begun at the desk"], options);
    const [{ value }] = await harness.general.suggestions("resume", "session", "desk");
    const { original } = await harness.general.command("resume", { session: value });
    await (await harness.general.opened(original)).waitForIdle(/^pi last said:\n(> )?Read: begun at the desk/);

    const thread = await threadIn(harness, "notes", "before the terminal");
    await thread.waitForIdle(/^Read: before the terminal/);
    assert.equal(await desktop.run("open", thread.id, "--", "-p", "in the terminal").ended, 0);
    await thread.shows(/back from the terminal/);
    await thread.ask("after the terminal");
    assert.deepEqual(harness.modelSaw(), ["before the terminal", "in the terminal", "after the terminal"]);
  },
};
