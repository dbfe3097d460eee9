// Complete user scenarios, with assertions on the thread as a person reads it.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { latestUserMessages, PNG } from "../support/basics.ts";
import { tiller } from "../support/program.ts";
import { makeRepo } from "../support/repo.ts";
import { system } from "../support/systems/gateway.ts";

const { world } = system.discord;

describe("scenarios", () => {
  let repo;
  before(async () => {
    repo = makeRepo(system.folder, { "sum.js": "export const sum = (a, b) => a - b;\n" });
    await system.changeSettings({ TILLER_PING_AFTER: "0" });
  });
  after(() => rmSync(join(system.folder, ".git"), { recursive: true }));

  test("paste a screenshot of an error, get a fix, read the diff, and have it committed", async () => {
    const turns = [
      { tools: [{ name: "edit", args: { path: "sum.js", edits: [{ oldText: "a - b", newText: "a + b" }] } }] },
      { text: "It subtracted. Fixed." },
    ];
    system.script = () => turns.shift();
    const thread = await system.general.mention("why?", { files: [{ name: "error.png", bytes: PNG }] });
    await thread.waitForIdle(/\n-# <@\d+>/);
    // The summary follows the end of the run, because it needs a snapshot of the folder.
    await thread.shows(/Changed 1 file/);
    assert.match(system.requests[0].raw, /data:image\/png;base64/);
    await thread.pressDiffButton(await thread.diff(), "Commit", "Make sum add");
    assert.equal(repo.git("show", "--format=%s", "--name-only"), "Make sum add\n\nsum.js");
    await thread.showsExactly([
      /^pi: \*\*Done\*\* in .*\n✓ edit `sum\.js`/,
      `pi: It subtracted. Fixed.\n-# <@${world.owner.id}> · Changed 1 file: +1 −1`,
      "pi: **you**\n> /diff\n-# ✓ Done",
      /^pi: \*\*1 file changed\*\* \+1 −1\n-# on `main`\n`sum.js` \+1 −1\n-# An edit that you saved here.*$/,
      /^pi: `sum\.js` \+1 −1\n```diff\n[^]*\n\+export const sum = \(a, b\) => a \+ b;\n```\n-# File 1 of 1$/,
      /^pi: \*\*you\*\*\n> Commit: Make sum add\n-# ✓ Committed 1 file as `\w+`$/,
    ]);
  });

  test("start a task, correct it a second later, and again in the middle of a tool", async () => {
    const command = system.longCommand("build");
    const turns = [
      () => ({ tools: [{ name: "bash", args: { command: command.prompt.slice(2) } }] }),
      (request) => ({ text: `Renamed. Your last word was "${latestUserMessages(request).join()}".` }),
    ];
    system.script = (request) => turns.shift()(request);
    const gap = system.hooks.hold("before_agent_start");

    const thread = await system.general.mention("rename getUser to fetchUser");
    await gap.reached();
    await thread.shows(/^\*\*Working/);
    thread.write("no, to loadUser");
    await gap.untilQueued();
    await gap.release();
    await command.started();
    await thread.waitForReaction(thread.write("and keep an alias"), "⏳");
    await command.finish();
    await thread.waitForIdle(/\n-# <@\d+>/);

    assert.deepEqual(system.modelSaw(), ["rename getUser to fetchUser", "no, to loadUser", "and keep an alias"]);
    await thread.showsExactly([
      /^pi: \*\*Done\*\* in .*\n✓ bash `.*` · .* s\n-# scripted · 220 tokens · \$0\.00 · context 0% full$/,
      "you: no, to loadUser [✅]",
      "you: and keep an alias [✅]",
      `pi: Renamed. Your last word was "and keep an alias".\n-# <@${world.owner.id}>`,
    ]);
  });

  test("run three tasks in one repository at once, and merge two", async () => {
    const commands = ["one", "two", "three"].map((name) => ({ name, ...system.longCommand(name) }));
    const threads = await Promise.all(
      commands.map(({ name, prompt }) =>
        system.general.open(`${prompt}; echo ${name} > ${name}.txt`, { worktree: true }),
      ),
    );
    await Promise.all(commands.map((command) => command.started()));
    await Promise.all(commands.map((command) => command.finish()));
    await Promise.all(threads.map((thread) => thread.waitForIdle(/\n-# <@\d+>/)));
    await Promise.all(
      threads.slice(0, 2).map(async (thread) => {
        const summary = await thread.diff();
        assert.match(summary.content, /^\*\*1 file changed/);
        await thread.pressDiffButton(summary, "Commit", "A task");
        assert.match(await thread.pressDiffButton(summary, "Merge"), /^✓ Merged into `main`/);
      }),
    );
    assert.equal(repo.git("ls-files"), "one.txt\nsum.js\ntwo.txt");
    assert.equal(repo.git("status", "--short"), "");
    assert.match((await threads[2].diff()).content, /^\*\*1 file changed[^]*`three\.txt` new/);
  });

  test("start a long task, walk away, and be pinged only when it ends", async () => {
    const command = system.longCommand("migrate");
    const turns = [
      { tools: [{ name: "bash", args: { command: "ls" } }] },
      { text: "Now the slow part.", tools: [{ name: "bash", args: { command: command.prompt.slice(2) } }] },
      { text: "The tests are migrated." },
      { text: "The docs too." },
    ];
    system.script = () => turns.shift();
    const thread = await system.general.mention("migrate the tests");
    await command.started();
    await thread.say("then the docs", "queue");
    await system.restartEdge();
    await command.finish();
    await thread.waitForIdle(/\n-# <@\d+>/);

    await thread.showsExactly([
      /^pi: \*\*Done\*\* in .*\n✓ bash `ls`.*\n✓ bash/,
      "pi: **you**\n> then the docs\n-# ✓ Read by pi",
      "pi: The tests are migrated.",
      /^pi: \*\*Done\*\* in/,
      `pi: The docs too.\n-# <@${world.owner.id}>`,
    ]);
    assert.deepEqual(
      thread.channel.messages.map(({ pinged }) => pinged.join()),
      ["", "", "", "", `<@${world.owner.id}>`],
    );
  });

  test("close the laptop, send two more messages, open it next morning, and go on in the terminal", async () => {
    const thread = await system.general.mention("plan the release");
    await thread.waitForIdle(/\n-# <@\d+>/);
    await system.worker.stop();
    await system.setTimeouts({ offlineNoticeMs: 1_000 });
    const evening = ["bump the version", "and write the notes"].map((text) => thread.write(text));
    await thread.shows(/Waiting for .*laptop.* to connect/);
    for (const message of evening) await thread.waitForReaction(message, "⏳");

    await system.startWorker();
    for (const message of evening) await thread.waitForReaction(message, "✅");
    await thread.waitForIdle(/^Read: .*and write the notes/);
    const terminal = tiller(["open", thread.id, "--", "-p", "ship it"], { ...system.env, TILLER_HOME: system.home });
    assert.equal(await terminal.ended, 0);
    assert.match(terminal.output, /Read: ship it/);
    assert.deepEqual(system.modelSaw(), ["plan the release", "bump the version", "and write the notes", "ship it"]);
    await thread.shows(/back from the terminal/);
  });
});
