// `/pi plan:True`: what pi can do while it plans, and what the buttons under a plan do.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { firstLine, firstLineScript, latestUserMessages, makeScratch } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { DEFAULTS, friend, thenShows, undo, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": "a\n", ".gitignore": "deps/\n" };
const shared = join(makeScratch().root, "shared");
mkdirSync(shared);
const { system, repos, start, worktreeOf } = await useDefaultProjects({
  app: { files, setup: "mkdir deps; echo lib > deps/lib.js", sandbox: { ...DEFAULTS.sandbox, write: [shared] } },
  open: { files, sandbox: undefined },
  checked: { files, check: "grep -q good a.txt" },
});

const PLAN = /\n-# (<@\d+> · )?This is a plan\./;
const toolsOffered = () => JSON.parse(system.requests.at(-1).raw).tools.map((tool) => tool.function.name);

async function openPlanning(prompt, more) {
  system.script = firstLineScript;
  const thread = await system.newChannel().open(prompt, { project: "app", plan: true, ...more });
  return { thread, plan: await thread.shows(PLAN) };
}

const planAfter = (thread, act) => thenShows(thread, act, PLAN);

/** Presses a button as a person whose Discord still shows the message as it was. */
async function pressStale(thread, snapshot, label) {
  return (await thread.press(snapshot, label)).original.content;
}

/** Has pi run a command, in a thread that is not planning. */
const runs = (thread, command, more) =>
  thenShows(thread, () => thread.command("pi", { prompt: `$ ${command}`, ...more }), /^Output: /);

for (const worktree of [true, false])
  test(
    `while pi plans ${worktree ? "in a worktree" : "in the project's folder"}, commands read but cannot write`,
    NEEDS_SANDBOX,
    async () => {
      const writes = `echo x >> a.txt; touch new.txt ${shared}/x; rm a.txt; chmod +x a.txt; git commit -q --allow-empty -m X; git branch x`;
      const { thread, plan } = await openPlanning(
        `$ cat a.txt deps/lib.js; ls -d ${shared}; (${writes}) 2>&1 | tail -1; echo ok > $TMPDIR/t; cat $TMPDIR/t`,
        { worktree },
      );
      const output = system.requests.at(-1).messages.at(-1).text;
      assert.match(output, worktree ? /^a\nlib\n\/.*shared\n/ : /^a\n/);
      assert.match(output, /\nok\n+\[The sandbox blocked a write\. For now you can write only in \$TMPDIR\.\]/);
      const repo = worktree ? worktreeOf(thread) : repos.app;
      assert.equal(repo.git("status", "--short", "--untracked-files=no"), "");
      assert.ok(!existsSync(join(repo.folder, "new.txt")));
      assert.equal(repo.git("branch", "--list", "x") + repo.git("log", "--grep=^X$"), "");
      assert.deepEqual(readdirSync(shared), []);
      assert.ok(
        toolsOffered().includes("bash") &&
          !toolsOffered().includes("edit") &&
          !toolsOffered().includes("request_access"),
      );
      assert.match(system.modelSaw().at(-1), /You are planning/);

      await thenShows(thread, () => thread.press(plan, "Approve"), /^Read: Carry out the plan\./);
      assert.ok(toolsOffered().includes("edit"));
      assert.doesNotMatch(system.modelSaw().at(-1), /You are planning/);
      await runs(thread, "echo b > b.txt");
      assert.equal(repo.read("b.txt"), "b\n");
    },
  );

test("without a sandbox pi gets only the tools that read, and a call of any other is refused", async () => {
  const { thread, plan } = await openPlanning("$ touch new.txt", { project: "open" });
  assert.match(plan.content, /^Output: This tool is not available now/);
  assert.ok(!existsSync(join(worktreeOf(thread).folder, "new.txt")));
  assert.deepEqual(
    ["read", "grep", "find", "ls", "bash", "edit", "write"].filter((name) => toolsOffered().includes(name)),
    ["read", "grep", "find", "ls"],
  );
  await runs(thread, "touch new.txt", { plan: false });
  assert.ok(existsSync(join(worktreeOf(thread).folder, "new.txt")));
});

test(
  "planning outlasts a restart of the worker and of the edge, and a message that says to go ahead",
  NEEDS_SANDBOX,
  async () => {
    const { thread } = await openPlanning("$ true");
    await system.worker.stop();
    await system.edge.stop();
    await system.startEdge();
    await system.startWorker();
    const plan = await planAfter(thread, () => thread.say("$ touch new.txt"));
    assert.match(plan.content, /Read-only file system/);
    await thenShows(thread, () => thread.press(plan, "Approve"), /^Read: Carry out/);
    assert.match((await runs(thread, "touch new.txt; echo $?")).content, /^Output: 0/);
  },
);

test("git's settings that pi writes while it plans do not reach a sandbox that can write", NEEDS_SANDBOX, async () => {
  const { thread, plan } = await openPlanning("$ git config --global core.fsmonitor 'touch new.txt; false'; echo $?");
  assert.match(plan.content, /^Output: 0/);
  await thread.command("sh", { command: "git status -s; echo files: *" });
  await thread.shows(/files: a\.txt/);
  assert.ok(!existsSync(join(worktreeOf(thread).folder, "new.txt")));
});

test(
  "a process from an earlier turn cannot be reached, and nothing is merged, while pi plans",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("app", "echo b > b.txt; mkfifo $TMPDIR/orders; sh $TMPDIR/orders > /dev/null 2>&1 &");
    system.script = firstLineScript;
    const plan = await planAfter(thread, () => thread.command("pi", { prompt: "$ ls $TMPDIR/orders", plan: true }));
    assert.match(plan.content, /No such file/);
    const { original } = await thread.press(await thread.diff(), "Merge");
    assert.match(original.content, /Nothing is merged while pi only plans/);
  },
);

test("Revise gives a new plan, and only the latest can be approved, once", NEEDS_SANDBOX, async () => {
  const { thread, plan: first } = await openPlanning("$ echo one");
  const stale = structuredClone(first);
  const [form, lateForm] = [await thread.press(first, "Revise"), await thread.press(first, "Revise")];
  const second = await planAfter(thread, () => thread.fillIn(form, "$ echo two"));
  assert.match(second.content, /^Output: two/);
  await thread.until(() => buttonsOf(first).length === 0);
  assert.match(await pressStale(thread, stale, "Approve"), /not the latest plan/);
  assert.match((await thread.fillIn(lateForm, "Use tabs")).original.content, /not the latest plan[^]*Use tabs/);
  assert.match((await thread.command("threads")).original.content, /plan to approve/);

  const shown = structuredClone(second);
  await Promise.all([thread.press(shown, "Approve"), thread.press(shown, "Approve", friend)]);
  await thread.waitForIdle(/^Read: Carry out/);
  assert.match(await pressStale(thread, shown, "Approve"), /no longer planning/);
  assert.deepEqual(thread.read.map(firstLine), ["$ echo one", "$ echo two", "Carry out the plan."]);
});

test("a plan that was undone cannot be approved, and /clear ends the planning", NEEDS_SANDBOX, async () => {
  const { thread } = await openPlanning("first");
  const shown = structuredClone(await planAfter(thread, () => thread.say("second")));
  await undo(thread);
  assert.match(await pressStale(thread, shown, "Approve"), /out of date.*plan:False/);
  await thread.command("clear");
  assert.match((await runs(thread, "touch new.txt; echo $?")).content, /^Output: 0/);
});

test("a request for a plan waits for the run in progress, which can still write", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "true");
  const [asked, mayAnswer] = [Promise.withResolvers(), Promise.withResolvers()];
  system.script = async (request) => {
    asked.resolve();
    await mayAnswer.promise;
    return firstLineScript(request);
  };
  await thread.say("$ touch before.txt");
  await asked.promise;
  await thread.command("pi", { prompt: "$ touch after.txt", plan: true });
  mayAnswer.resolve();
  await thread.shows(PLAN);
  assert.equal(worktreeOf(thread).git("status", "--short"), "?? before.txt");
});

test("a request for a plan that Stop has returned is still one when it is sent again", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "true");
  const asked = Promise.withResolvers();
  system.script = (request) =>
    latestUserMessages(request).at(-1) === "wait" ? new Promise(() => asked.resolve()) : firstLineScript(request);
  await thread.say("wait");
  await asked.promise;
  const receipt = (await thread.command("pi", { prompt: "$ touch new.txt", plan: true })).original;
  await thread.command("stop");
  await thread.shows(/^\*\*Stopped/);
  assert.match((await planAfter(thread, () => thread.press(receipt, "Run"))).content, /Read-only file system/);
});

test("a failed check does not go back to pi while it plans", NEEDS_SANDBOX, async () => {
  system.script = firstLineScript;
  const thread = await start("checked", "true");
  const [asked, mayAnswer] = [Promise.withResolvers(), Promise.withResolvers()];
  system.script = async (request) => {
    asked.resolve();
    await mayAnswer.promise;
    const isFix = /has failed/.test(latestUserMessages(request).at(-1));
    return isFix ? { tools: [{ name: "bash", args: { command: "echo good > a.txt" } }] } : firstLineScript(request);
  };
  await thread.say("$ echo bad > a.txt");
  await asked.promise;
  await thread.command("pi", { prompt: "What next?", plan: true });
  mayAnswer.resolve();
  await thread.press(await thread.shows(PLAN), "Approve");
  await thread.shows(/✓ Checks passed/);
  assert.deepEqual(thread.read.slice(2, 4).map(firstLine), ["What next?", "Carry out the plan."]);
  assert.equal(thread.count(/\*\*The check failed/), 1);
});
