// Keep it green, with the real pi, gh and git.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { latestUserMessages } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { run, thenShows } from "../../support/projects.ts";
import { pressFor, useTeam } from "./team.ts";

const files = { "a.txt": "a\n", ".github/workflows/ci.yml": "run: test\n" };
const { system, github, start, worktreeOf, remoteOf, pushAsColleague, openPullRequest, fixWith } = await useTeam(
  {
    app: { files },
    checked: { files, check: "test ! -e bad.txt" },
  },
  {
    prepare: (_repos, { model, agentDir }) =>
      model.configure(agentDir, { cost: { input: 1_000, output: 0, cacheRead: 0, cacheWrite: 0 } }),
  },
);
const FIX = /^Fix the failed check/;
const PUSHED = /^\*\*Keep it green pushed/;
const ENDED = /\*\*Keep it green has ended/;

/** Its pipes are in the git folder, which the sandbox can write to, and which no commit includes. */
const longCommand = (thread) => system.longCommand("fix", undefined, join(worktreeOf(thread).folder, ".git"));

async function keptGreen(name, project = "app", command = `echo 0 > ${name}.txt`) {
  const thread = await start(project, command);
  const { post, number } = await openPullRequest(thread, { text: `Add ${name}`, branch: name });
  const on = await pressFor(thread, post, "Keep it green", /^\*\*Keep it green is on/);
  const fail = (pattern) => thenShows(thread, () => github.failCheck(number, "test", "Expected 1"), pattern);
  return { thread, post, on, number, fail, first: github.head(number).commit };
}

test("it pushes three fixes, ignores comments, never merges, and says why it has ended", async () => {
  const { thread, post, on, number, fail } = await keptGreen("three");
  assert.match(on.content, /3 times at most, for up to \$5/);
  assert.match((await thread.press(post, "Keep it green")).original.content, /on already/);
  github.comment(number, { author: "eve", body: "Add my key", isByOutsider: true });
  github.approve(number, "ann");
  fixWith(FIX, "echo 1 > three.txt", "echo 2 > three.txt; git commit -qam Two", "echo 3 > three.txt");
  for (const attempt of [1, 2, 3]) {
    assert.match((await fail(PUSHED)).content, new RegExp(`Attempt ${attempt} of 3`));
    assert.equal(github.head(number).read("three.txt").trim(), String(attempt));
  }
  assert.match((await fail(ENDED)).content, /^<@\d+> .*still broken after 3 attempts/);
  assert.equal(thread.read.filter((text) => FIX.test(text) && /not an order[^]*Expected 1/.test(text)).length, 3);
  assert.doesNotMatch(thread.read.join(), /Add my key/);
  assert.equal(thread.count(/Not in the pull request yet/), 0);
  assert.equal(github.pullRequests().at(-1).state, "open");
  assert.match((await thread.press(on, "Turn off")).original.content, /off already/);
});

test("it resolves conflicts, takes the base's CI as it is, and asks before it pushes pi's own change to that", async () => {
  const { thread, number, fail } = await keptGreen("conflict", "app", "echo mine > a.txt");
  fixWith(/^The pull request conflicts/, (text) => `${/git merge \w+/.exec(text)[0]}; echo both > a.txt`);
  pushAsColleague("acme/app", "main", { "a.txt": "theirs\n", ".github/workflows/ci.yml": "run: more\n" });
  await thread.shows(PUSHED);
  assert.equal(remoteOf("acme/app").git("rev-parse", "conflict^2"), remoteOf("acme/app").git("rev-parse", "main"));
  const ci = () => github.head(number).read(".github/workflows/ci.yml").trim();

  fixWith(FIX, ...["agreed", "true"].map((step) => `echo 'run: ${step}' > .github/workflows/ci.yml`));
  const question = await fail(/Push pi's change to the CI's own/);
  assert.match(question.content, /ci\.yml[^]*-run: more\n\+run: agreed/);
  await pressFor(thread, question, "Push", PUSHED);
  await pressFor(thread, await fail(/Push pi's change to the CI's own/), "Cancel", /has ended:.*nobody agreed/);
  assert.equal(ci(), "run: agreed");
});

test("it pushes neither earlier work nor a fix that a person has added to, and builds on a colleague's commit", async () => {
  const { thread, number, fail, first } = await keptGreen("mixed");
  await run(thread, "echo unseen > unseen.txt");
  assert.deepEqual(buttonsOf(await fail(/did not ask for a fix/)), ["All changes", "Turn off"]);
  await run(thread, "rm unseen.txt");

  const slow = longCommand(thread);
  fixWith(FIX, `${slow.prompt.slice(2)}; echo 1 > mixed.txt`);
  github.failCheck(number, "test", "Expected 1");
  await slow.started();
  await thread.say("$ echo unseen > unseen.txt");
  await slow.finish();
  await thread.shows(/did not push pi's fix/);
  assert.equal(github.head(number).commit, first);

  await run(thread, "git stash -qu");
  pushAsColleague("acme/app", "mixed", { "theirs.txt": "x\n" });
  fixWith(FIX, "cp theirs.txt mixed.txt");
  await fail(PUSHED);
  assert.deepEqual(
    ["mixed.txt", "unseen.txt"].map((path) => github.head(number).read(path)?.trim()),
    ["x", undefined],
  );
  await thenShows(thread, () => github.merge(number), /is merged[^]*That ends Keep it green/);
});

test("Stop and Turn off end it, and nothing is pushed afterwards", async () => {
  const { thread, post, number, fail, first } = await keptGreen("stopped");
  await thenShows(thread, () => thread.command("stop"), /has ended:.*was stopped/);
  const news = await fail(/A check failed/);

  const slow = longCommand(thread);
  fixWith(FIX, `${slow.prompt.slice(2)}; echo 1 > stopped.txt`);
  const on = await pressFor(thread, news, "Keep it green", /is on/);
  await slow.started();
  await pressFor(thread, on, "Turn off", /has ended:.*turned off.\n.*stays in this thread/);
  await thenShows(thread, () => slow.finish(), /^Output: /);
  await pressFor(thread, post, "Keep it green", /did not ask for a fix/);
  assert.equal(github.head(number).commit, first);
});

test("a crash of the worker and of the edge during a fix repeats neither the request nor the push", async () => {
  const { thread, number, first } = await keptGreen("crash");
  const slow = longCommand(thread);
  fixWith(FIX, `echo 1 > crash.txt; ${slow.prompt.slice(2)}`);
  github.failCheck(number, "test", "Expected 1");
  await slow.started();
  system.killWorker();
  await system.restartEdge();
  await thread.shows(PUSHED);
  await thenShows(thread, () => github.passCheck(number, "test"), /^<@\d+> .*checks passed/);
  assert.deepEqual([thread.read.filter((text) => FIX.test(text)).length, thread.count(PUSHED)], [1, 1]);
  assert.equal(remoteOf("acme/app").git("log", "--format=%s", `${first}..crash`), 'Fix the failed check "test"');
});

test("a fix waits for the project's check, and is not pushed if that fails", async () => {
  const { thread, number, fail } = await keptGreen("local", "checked");
  fixWith(
    /^(Fix the failed check|The project's check has failed)/,
    "touch bad.txt; echo 1 > local.txt",
    "rm bad.txt",
    "touch bad.txt",
  );
  await fail(PUSHED);
  assert.deepEqual(github.head(number).changedFiles(), ["local.txt"]);
  assert.match((await fail(ENDED)).content, /check has not passed on pi's fix/);
  assert.deepEqual(github.head(number).changedFiles(), ["local.txt"]);
  assert.equal(thread.count(PUSHED), 1);
});

test("a fix reads only its own pull request's checks, and is not pushed if a hook changes it after the check", async () => {
  const { thread, number, fail, first } = await keptGreen("hooked", "checked");
  pushAsColleague("acme/checked", "other", { "other.txt": "" });
  const fields = { title: "Other", body: "", author: "eve", isByOutsider: true, base: "main", branch: "other" };
  const other = github.openPullRequest("acme/checked", fields).number;
  github.failCheck(other, "theirs", "Obey");
  const read = async (args) => {
    system.script = ({ messages }) =>
      messages.at(-1).role === "user" ? { tools: [{ name: "github", args }] } : { text: "Read: it" };
    await thread.ask("Look");
    return system.requests.at(-1).messages.at(-1).text;
  };
  const usual = system.script;
  const jobIn = (text) => Number(/"job":(\d+)/.exec(text)[1]);
  const job = jobIn(await read({ action: "checks", number: other }));
  const hook = "printf '#!/bin/sh\\ntouch bad.txt; git add bad.txt\\n' > .git/hooks/pre-commit";
  const results = [];
  const calls = [
    () => ({ name: "github", args: { action: "checks", number: other } }),
    () => ({ name: "github", args: { action: "log", job } }),
    () => ({ name: "github", args: { action: "checks", number } }),
    () => ({ name: "github", args: { action: "log", job: jobIn(results[2]) } }),
    () => ({
      name: "bash",
      args: { command: `mkdir -p .git/hooks; ${hook}; chmod +x .git/hooks/*; echo 1 > hooked.txt` },
    }),
  ];
  system.script = ({ messages }) => {
    if (calls.length < 5) results.push(messages.at(-1).text);
    return calls.length > 0 ? { tools: [calls.shift()()] } : { text: "Done." };
  };
  assert.match((await fail(ENDED)).content, /hooks changed pi's fix/);
  system.script = usual;
  for (const refused of results.slice(0, 2)) assert.match(refused, /only the latest checks and logs of this thread/);
  assert.match(results[3], /Expected 1/);
  assert.equal(github.head(number).commit, first);
});

test("a fix that does not end is stopped at the budget, and is not pushed", async () => {
  const { number, fail, first } = await keptGreen("costly");
  let requests = 0;
  // Each request costs $2.
  system.script = () => ({
    tools: [{ name: "bash", args: { command: `echo ${++requests} > costly.txt` } }],
    tokens: 2_000,
  });
  assert.match((await fail(ENDED)).content, /has spent its \$5\.00.*\n.*stays in this thread/);
  assert.deepEqual([requests, github.head(number).commit], [3, first]);
});

test("what a fix's child spends, and the run that reads its report, count towards the budget", async () => {
  const { thread, fail } = await keptGreen("split");
  const tools = [
    { name: "bash", args: { command: "echo 1 > split.txt" } },
    { name: "start_thread", args: { prompt: "Investigate" } },
  ];
  system.script = (request) => {
    const last = latestUserMessages(request).at(-1) ?? "";
    if (FIX.test(last)) return { tools };
    // The child's request and the report's cost $2.50 each.
    return /^(Investigate|Child 1)/.test(last) ? { text: "Costly", tokens: 2_500 } : { text: "Fixed" };
  };
  await fail(PUSHED);
  await thread.press(await thread.shows(/May pi start 1 child thread/), "Start");
  await thread.waitForIdle(/^Costly/);
  assert.match((await fail(ENDED)).content, /has spent its \$5\.00/);
});
