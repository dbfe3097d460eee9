// Scenarios for the machine "desktop" that together use every frame, event, job, report, question and query.
// Only user actions drive them, never a signal from the test to a tool, so either side of a recording can be replayed.
import assert from "node:assert/strict";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../support/program.ts";
import { Story } from "../support/story.ts";

const PI = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");

async function threadIn(stage, project, prompt, more) {
  const thread = stage.newThread();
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
function taken(stage, relay, id, times = 1) {
  const isTaken = (event) => event.kind === "taken" && event.id === id;
  return stage.watch.until(() => relay.log.filter(({ frame }) => frame?.events?.some(isTaken)).length >= times);
}

export const TOUR = {
  async "a steered task, with approvals"(stage, { relay }) {
    const thread = await threadIn(stage, "careful", "$ echo first");
    await question(thread, /May pi use/);
    await taken(stage, relay, (await thread.command("pi", { prompt: "use tabs" })).id);
    await answer(thread, /May pi use/, "Allow once");
    await thread.rests(/^Read: use tabs/);
    assert.deepEqual(stage.modelSaw(), ["$ echo first", "use tabs"]);
    await thread.say("$ echo second");
    await answer(thread, /May pi use/, "Deny", "not that");
    await thread.rests(/^Output: .*not that/);
    await thread.say("$ echo third");
    await answer(thread, /May pi use/, "Allow for this thread");
    await thread.rests(/^Output: third/);
  },

  async "an edited steer, Stop, and a second thread in the same folder"(stage, { relay }) {
    const thread = await threadIn(stage, "notes", "$ sleep 600");
    const progress = await thread.shows(/^\*\*Working[^]*sleep 600/);
    const other = await threadIn(stage, "notes", "me too", { worktree: true });
    await other.rests(/^Read: me too/);
    await other.shows(/working in the same folder/);
    const plain = thread.write("use spaces");
    await taken(stage, relay, plain.id);
    stage.discord.world.rewrite(plain, "use two spaces");
    await taken(stage, relay, plain.id, 2);
    const steer = await thread.command("pi", { prompt: "and be brief" });
    await taken(stage, relay, steer.id);
    await thread.becomes(steer.original, /current step/);
    await thread.press(progress, "Stop");
    await thread.becomes(steer.original, /Returned unread by Stop/);
    await thread.fillIn(await thread.press(steer.original, "Edit"), "be very brief");
    await thread.rests(/^Read: .*be very brief/);
    await thread.command("clear");
    await thread.ask("afresh");
    assert.deepEqual(stage.modelSaw(), ["afresh"]);
  },

  async "dialogs and autocomplete"(stage) {
    const thread = await threadIn(stage, "notes", "hello");
    await thread.rests(/^Read: hello/);
    const values = async (...args) => (await thread.suggestions(...args)).map(({ value }) => value);
    assert.deepEqual(await values("run", "command", "confirm"), ["confirm"]);
    assert.deepEqual(await values("model", "name", "thinker"), ["scripted/thinker"]);
    assert.deepEqual(await values("thinking", "level", "off"), ["off"]);
    assert.equal((await values("fork", "from", "hello")).length, 1);
    await thread.run("confirm");
    await answer(thread, /Are you sure/, "Yes");
    await thread.rests(/Got true/);
    await thread.run("select");
    await thread.press(await question(thread, /Which one/), "Next");
    await answer(thread, /Which one/, "choice 25");
    await thread.rests(/Got choice 25/);
    await thread.run("input");
    await answer(thread, /Your name/, "Answer", "Ada");
    await thread.rests(/Got Ada/);
  },

  async "trust, the spend cap and a failed run"(stage) {
    const thread = await threadIn(stage, "foreign", "one");
    await answer(thread, /Trust foreign/, "Not now");
    await thread.rests(/^Read: one$/);
    assert.match(await thread.outcome("cap", { dollars: 0.05 }), /^✓/);
    await thread.say("spend");
    await answer(thread, /spend cap/, "Go on");
    await thread.rests(/^Output: spent/);
    await thread.say("fail");
    await thread.rests(/out of order/);
  },

  async "files in both directions, and the jobs on a session"(stage) {
    const { client, world } = stage.discord;
    const thread = await threadIn(stage, "notes", "send todo.txt");
    await thread.rests(/^Output: Sent/);
    assert.equal(Buffer.from((await thread.shows(/Here\./)).files[0].bytes).toString(), "buy milk\n");
    const upload = { name: "list.txt", bytes: Buffer.from("eggs\n") };
    await client.send(client.command(world.owner, thread.channel, "pi", { prompt: "see the list" }, upload));
    await thread.rests(/^Read: see the list/);
    assert.match(stage.modelSaw().at(-1), /list\.txt/);
    assert.match(await thread.outcome("model", { name: "no such" }), /^⚠/);
    assert.match(await thread.outcome("model", { name: "scripted/thinker" }), /^✓.*thinker/);
    assert.match(await thread.outcome("thinking", { level: "high" }), /^✓.*high/);
    assert.match(await thread.outcome("compact", { instructions: "keep the list" }), /^✓ Compacted/);
    assert.match(await thread.outcome("export"), /^✓/);
    const { files } = await thread.shows(/^The session so far/);
    assert.match(Buffer.from(files[0].bytes).toString(), /^<!DOCTYPE html>[^]*<\/html>\s*$/);
    await thread.command("fork");
    const [, id] = /<#(\d+)>/.exec((await thread.shows(/^Forked into/)).content);
    await new Story(stage, world.channel(id)).rests(/^pi last said/);
  },

  async "the git jobs"(stage) {
    const thread = await threadIn(stage, "app", "$ echo b > b.txt");
    await thread.rests(/^Output/);
    const summary = await thread.diff();
    assert.match(Buffer.from(summary.files[0].bytes).toString(), /^\+b$/m);
    assert.match(await thread.land(summary, "Commit", "Add b"), /^✓ Committed 1 file/);
    assert.match(await thread.land(summary, "Push"), /^✓ Pushed/);
    assert.match(await thread.land(summary, "Merge"), /^✓ Merged/);
    await thread.ask(`$ for at in . ../../../app; do (cd $at; echo $at > a.txt; git commit -qam Clash); done`);
    assert.match(await thread.land(summary, "Merge"), /^✓ Not merged yet/);
    await thread.rests(/^Read: Merging/);
  },

  async "the terminal: /resume, and the hand-off"(stage, { desktop }) {
    const options = { cwd: join(stage.root, "notes"), env: stage.env, extendEnv: false, stdin: "ignore" };
    await execa(process.execPath, [PI, "-p", "begun at the desk"], options);
    const [{ value }] = await stage.general.suggestions("resume", "session", "desk");
    const { original } = await stage.general.command("resume", { session: value });
    await (await stage.general.opened(original)).rests(/^pi last said:\n> Read: begun at the desk/);

    const thread = await threadIn(stage, "notes", "before the terminal");
    await thread.rests(/^Read: before the terminal/);
    assert.equal(await desktop.run("open", thread.id, "--", "-p", "in the terminal").ended, 0);
    await thread.shows(/back from the terminal/);
    await thread.ask("after the terminal");
    assert.deepEqual(stage.modelSaw(), ["before the terminal", "in the terminal", "after the terminal"]);
  },
};
