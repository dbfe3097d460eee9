import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, test } from "node:test";
import { echoScript, latestUserMessages } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { friend, thenShows, undo, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const SECRET = "correct-horse-battery-staple-42";
// The check waits at the named pipes `up` and `down` if the worktree has them.
const CHECK = "if [ -p up ]; then echo > up; cat down; fi; cat a.txt; grep -q good a.txt";
const files = { "a.txt": "good\n", ".gitignore": "up\ndown\n" };

describe("a project's check", NEEDS_SANDBOX, async () => {
  const { system, repos, start, worktreeOf } = await useDefaultProjects(
    {
      app: { files, check: CHECK },
      capped: { files, check: CHECK, spendCap: 0.0001 },
      formatting: { files, check: "echo formatted > formatted.txt" },
      stamping: { files, check: "date +%N > stamp.txt" },
      plain: { files: null, check: "test -f made.txt" },
      unchecked: {
        files: {
          ...files,
          ".npmrc": "update-notifier=false\n",
          "package.json": '{"scripts":{"test":"grep -q good a.txt"}}',
        },
      },
    },
    {
      env: { SOME_API_KEY: SECRET },
      prepare: (_, { model, agentDir }) =>
        model.configure(agentDir, { cost: { input: 1, output: 0, cacheRead: 0, cacheWrite: 0 } }),
    },
  );
  const isFix = (request) => /check has failed/.test(latestUserMessages(request).at(-1));
  const fixCount = (thread) => thread.read.filter((text) => /check has failed/.test(text)).length;
  const bash = (command) => ({ tools: [{ name: "bash", args: { command } }] });

  /** Starts a thread whose turn runs `command`, and returns when its check is waiting. */
  async function startSlowCheck(command) {
    const thread = await start("app", "true");
    const [up, down] = ["up", "down"].map((name) => join(system.home, "worktrees", thread.id, name));
    execFileSync("mkfifo", [up, down]);
    await thread.say(`$ ${command}`);
    const started = () => readFile(up);
    await started();
    const answer = await thread.shows(/^Output: [^]*\n-# Checking with /);
    return { thread, answer, started, finish: () => writeFile(down, "") };
  }

  test("a turn is two posts, and the diff says when the check no longer covers the files", async () => {
    await system.setTimeouts({ heldNoticeMs: 600_000 });
    const thread = await system.general.mention("$ echo more > b.txt");
    await thread.showsExactly([
      /^pi: -# Working in \*\*app\*\*/,
      /^pi: \*\*Done\*\* in/,
      /^pi: Output: .*\n-# Changed 1 file: \+1 −0\n-# ✓ Checks passed: `.*`, in \d+ s$/,
    ]);
    const answer = thread.channel.messages.at(-1);
    assert.deepEqual(buttonsOf(answer), ["Review"]);

    const pressed = await thread.press(answer, "Review");
    await thread.becomes(pressed.original, /^\*\*1 file changed[^]*✓ Checks passed on[^]*\n-# ✓ Done · \*\*you\*\*$/);
    assert.equal(pressed.original.files[0].name, "changes.diff");
    await thread.shows(/File 1 of 1/);
    assert.equal(thread.shown.length, 5);

    worktreeOf(thread).write("b.txt", "edited by hand\n");
    assert.match(await thread.pressDiffButton(pressed.original, "Commit", "Add b"), /Nothing was done/);
    const stale = await thread.shows(/⚠ The files have changed since the check passed/);
    assert.match(await thread.pressDiffButton(stale, "Run check"), /^✓ Checks passed/);
    await thread.pressDiffButton(await thread.diff(), "Commit", "Add b");
    assert.match((await thread.diff()).content, /✓ Checks passed on/);
  });

  test("a turn that changes nothing is not checked", async () => {
    const thread = await start("formatting", "ls");
    await thread.ask("and then?");
    assert.equal(thread.count(/Check/), 0);
    assert.equal(worktreeOf(thread).git("status", "--short"), "");
  });

  test("pi gets three attempts and the real output, and the thread gets no secret", async () => {
    system.script = (request) => (isFix(request) ? bash("echo again >> a.txt") : echoScript(request));
    const thread = await system
      .newChannel()
      .open(`$ echo ${[...SECRET].reverse().join("")} | rev > a.txt`, { project: "app" });
    const last = await thread.shows(/^<@\d+> \*\*The check failed[^]*pi has tried 3 times/);
    assert.equal(fixCount(thread), 3);
    assert.ok(system.modelSaw()[1].includes(SECRET));
    assert.ok(!thread.shown.join().includes(SECRET));
    assert.match((await thread.diff()).content, /⚠ The check failed on these files/);
    const list = (await thread.command("threads", { search: "check failed" })).original;
    await thread.becomes(list, new RegExp(`🔔 <#${thread.id}>\\n-# check failed`));

    system.script = (request) =>
      latestUserMessages(request).at(-1) === "Fix the failed check." ? bash("echo good > a.txt") : echoScript(request);
    await thread.press(last, "Ask pi to fix it");
    assert.match((await thread.press(last, "Ask pi to fix it")).original.content, /has moved on/);
    await thread.shows(/✓ Checks passed: /);

    const undone = await undo(thread, { to: (await thread.suggestions("undo", "to", "")).at(-1).value });
    assert.match(undone.content, /^\*\*Undid 2 messages/);
  });

  test("pi is not asked again if it changed nothing, or if the thread is at its cap", async () => {
    system.script = (request) => (isFix(request) ? { text: "It is unrelated." } : echoScript(request));
    const thread = await system.newChannel().open("$ echo bad > a.txt", { project: "app" });
    await thread.shows(/pi changed no file to fix it/);
    assert.equal(fixCount(thread), 1);

    system.script = (request) => ({ ...echoScript(request), tokens: request.messages.length > 1 ? 1_000 : 1 });
    const capped = await system.newChannel().open("$ echo bad > a.txt", { project: "capped" });
    await capped.shows(/has reached its spend cap/);
    assert.equal(fixCount(capped), 0);
  });

  test("a message does not wait for the check, which runs again after its turn", async () => {
    const { thread, answer, started, finish } = await startSlowCheck("echo more > b.txt");
    assert.equal(await thread.ask("a question"), "Read: a question");
    await started();
    await finish();
    await thread.shows(/^Read: a question\n-# ✓ Checks passed/);
    assert.match(answer.content, /\n-# Changed 1 file: \+1 −0$/);
    assert.deepEqual(buttonsOf(answer), ["Review"]);
  });

  test("/stop and Stop check end it, and pi is not asked for a fix", async () => {
    const { thread, answer, started, finish } = await startSlowCheck("echo bad > a.txt");
    await thread.command("stop");
    await thread.becomes(answer, /⚠ Not checked: the check was stopped$/);
    const { original: receipt } = await thread.press(answer, "Run check");
    await started();
    assert.match((await thread.press(answer, "Run check")).original.content, /running already/);
    await finish();
    await thread.becomes(receipt, /^\*\*The check failed/);
    assert.equal(fixCount(thread), 0);

    const next = await thenShows(thread, () => thread.say("$ echo worse > a.txt"), /Checking with/);
    await started();
    await thread.press(next, "Stop check");
    await thread.becomes(next, /the check was stopped$/);
  });

  test("a turn that is undone during its check gets no fix", async () => {
    const { thread, answer, finish } = await startSlowCheck("echo bad > a.txt");
    await undo(thread);
    await finish();
    await thread.becomes(answer, /Changed 1 file: \+1 −1$/);
    assert.equal(fixCount(thread), 0);
  });

  test("if the thread is archived during the check, only its result is posted anew", async () => {
    const { thread, finish } = await startSlowCheck("echo more > b.txt");
    system.discord.world.archive(thread.channel);
    await finish();
    const result = await thread.shows(/^-# Changed 1 file: \+1 −0\n-# ✓ Checks passed/);
    assert.deepEqual(buttonsOf(result), ["Review"]);
    assert.equal(thread.count(/^Output: /), 2);
  });

  test("Run check that a message interrupts runs after that turn, and /clear ends its failure", async () => {
    const { thread, started, finish } = await startSlowCheck("echo more > b.txt");
    await finish();
    await thread.shows(/✓ Checks passed/);
    worktreeOf(thread).write("a.txt", "bad\n");
    const { original: receipt } = await thread.press(await thread.diff(), "Run check");
    await started();
    await thread.ask("a question");
    assert.match(await thread.settled(receipt), /Not checked yet/);
    for (const _attempt of [1, 2]) await started().then(finish);
    const failure = await thread.shows(/pi changed no file to fix it/);
    await thread.command("clear");
    await thread.ask("hello");
    assert.match((await thread.press(failure, "Ask pi to fix it")).original.content, /has moved on/);
  });

  test("an edit inside a nested repository ends a pass", async () => {
    const thread = await start("app", "echo more > b.txt; git init -q inner; echo one > inner/c.txt");
    await thread.shows(/✓ Checks passed/);
    worktreeOf(thread).write("inner/c.txt", "another\n");
    assert.match((await thread.diff()).content, /The files have changed since the check passed/);
  });

  test("a check that a crash has ended runs again", async () => {
    const { answer, thread, started, finish } = await startSlowCheck("echo more > b.txt");
    system.killWorker();
    await started();
    await finish();
    await thread.becomes(answer, /✓ Checks passed/);
  });

  test("a check that writes files has passed only if a second run changes nothing", async () => {
    const formatted = await start("formatting", "echo more > b.txt");
    await formatted.shows(/✓ Checks passed/);
    assert.match((await formatted.diff()).content, /formatted\.txt[^]*✓ Checks passed on/);
    const stamped = await start("stamping", "echo more > b.txt");
    await stamped.shows(/⚠ Not checked: the files changed each time/);
    assert.match((await stamped.diff()).content, /⚠ The check has not run on these files/);
  });

  test("a folder that is not a repository is checked too", async () => {
    await (await start("plain", "touch made.txt")).shows(/✓ Checks passed/);
    assert.equal(repos.plain.read("made.txt"), "");
  });

  test("a project without a check is offered its test command once, which only the owner can accept", async () => {
    const thread = await start("unchecked", "echo more > b.txt");
    const offer = await thread.shows(/Changed 1 file.*\n-# This project has no check\. tiller can run `npm test`/);
    const other = await start("unchecked", "echo more > b.txt");
    assert.doesNotMatch((await other.diff()).content + other.shown.join(), /no check/);

    assert.match((await thread.press(offer, "Use as the check", friend)).original.content, /Only the bot's owner/);
    assert.match(await thread.pressDiffButton(offer, "Use as the check"), /^✓ Checks passed: `npm test`/);
    await other.say("$ echo more > c.txt");
    await other.shows(/✓ Checks passed: `npm test`/);
  });
});
