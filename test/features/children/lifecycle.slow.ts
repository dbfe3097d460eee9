// How children start and end, on a machine that runs one session at a time. Each request to the model costs $1.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, test } from "node:test";
import { ChannelType } from "discord-api-types/v10";
import { eventually, latestUserMessages } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useProjects } from "../../support/projects.ts";
import { addHook, addSchedule, respondTo } from "../../support/triggers.ts";
import { childOf, familyScript, holdSlowChildren, listShows, reportsRead, waitForReports } from "./family.ts";

const { system } = await useProjects(
  { app: { files: { "a.txt": "a\n" }, worktree: true } },
  {
    withHooks: false,
    pool: { maxSessions: 1 },
    prepare: (_, { model, agentDir }) =>
      model.configure(agentDir, { cost: { input: 10_000, output: 0, cacheRead: 0, cacheWrite: 0 } }),
  },
);
const { world, gateway } = system.discord;
await gateway.connected();
beforeEach(() => void (system.script = familyScript));

const open = (prompt) => system.newChannel().open(prompt);
const outcomesOf = (reports) => reports.map(({ outcome }) => outcome);

test("a child's answer reaches its parent once, although the worker and the edge die on the way", async () => {
  const slow = holdSlowChildren(system);
  const parent = await open("start slow one");
  const child = await childOf(parent, 1);
  await slow.reached("slow one");
  system.killWorker();
  await child.shows(/pi's process stopped|resum/i);
  await system.restartEdge();
  slow.release();
  assert.deepEqual(outcomesOf(await waitForReports(parent, 1)), ["done"]);

  await system.restartEdge();
  await gateway.connected();
  await child.ask("more");
  await listShows(parent, /done · \$2\.00/);
  await parent.ask("anything else?");
  assert.equal(reportsRead(parent).length, 1);
  assert.equal(child.read.filter((text) => text === "slow one").length, 1);
  await eventually(async () => (await system.probe(parent)).alarm === null);
  await eventually(async () => (await system.probe(child)).alarm === null);
});

test("a request that the worker died with starts one child, although pi repeats it", async () => {
  const parent = await open("hello");
  await parent.waitForIdle(/^Read: hello/);
  await parent.say("start once");
  await waitForReports(parent, 1);
  await system.worker.stop();
  // The file now ends as it does if the process dies between storing the request and the tool's result.
  const file = join(system.home, "sessions", `${parent.id}-0.jsonl`);
  writeFileSync(file, /^[^]*"tiller-child".*\n/.exec(readFileSync(file, "utf8"))[0]);
  await system.startWorker();
  await parent.say("start once || twice");
  await listShows(parent, /\*\*2\*\*/);
  assert.equal((await (await childOf(parent, 2)).shows(/^Read: /)).content, "Read: twice");
});

test("a child whose thread cannot be opened is reported as failed", async () => {
  const parent = await open("hello");
  await parent.waitForIdle(/^Read: hello/);
  world.channel(parent.channel.parentId).denied.add("send");
  await parent.say("start one");
  const [{ outcome, cause }] = await waitForReports(parent, 1);
  assert.deepEqual([outcome, /could not open a thread/.test(cause)], ["failed", true]);
});

test("a child that fails, is deleted or asks for a child of its own is reported, and so is a late success", async () => {
  const slow = holdSlowChildren(system);
  const { script } = system;
  system.script = (request) =>
    latestUserMessages(request).at(-1) === "break" ? { status: 400, error: "bad request" } : script(request);
  const parent = await open("start break || start grandchild");
  const failed = await childOf(parent, 1);
  await waitForReports(parent, 2);
  await parent.say("start slow doomed");
  await slow.reached("slow doomed");
  world.deleteThread((await childOf(parent, 3)).channel);
  const reports = await waitForReports(parent, 3);
  assert.deepEqual(outcomesOf(reports), ["failed", "done", "deleted"]);
  assert.match(reports[0].cause, /bad request/);
  assert.match(reports[1].answer, /A child thread cannot start children/);
  await listShows(parent, /✕ failed.*\n.*✓ done.*\n\*\*3\*\* slow doomed · ✕ deleted/);
  await parent.until(() => parent.count(/^\*\*Child threads/) === 1);

  await failed.say("try again");
  await waitForReports(parent, 4);
  assert.match(reportsRead(parent).at(-1).answer, /try again/);
});

test("past five, children wait for a person, and Stop in the parent offers to stop the others", async () => {
  const slow = holdSlowChildren(system);
  const parent = await open(`start ${[1, 2, 3, 4, 5, 6, 7].map((number) => `slow ${number}`).join(" || ")}`);
  const proposal = await parent.shows(
    /May pi start 2 child threads\?.*more than 5\.\n\*\*6\*\* slow 6\n\*\*7\*\* slow 7$/,
  );
  await childOf(parent, 5);
  await listShows(parent, /⏳ working[^]*not confirmed yet\n.*not confirmed yet$/);
  assert.match(await respondTo(parent, "stop"), /Nothing is running|Stop sent/);
  const offer = await parent.shows(/^7 child threads have not ended/);
  const again = system.discord.client.button(world.owner, proposal, "Start");
  const stops = [1, 2].map(() => system.discord.client.button(world.owner, offer, "Stop them"));
  const responses = await Promise.all(stops.map((stop) => system.discord.client.send(stop)));
  await parent.until(() => responses.some(({ original }) => /already ended/.test(original.content)));
  await parent.shows(/stopped 7 child threads/);
  assert.equal(parent.count(/stopped \d child thread/), 1);
  await listShows(parent, /^.*(\n.*⚠ stopped.*){5}(\n.*not started){2}$/);
  assert.match((await system.discord.client.send(again)).original.content, /already decided/);
  await parent.until(() => parent.count(/^\*\*Child report[^]*Returned unread by Stop/) === 6);
  assert.deepEqual(reportsRead(parent), []);
  slow.release();
});

test("children share their parent's cap, which can be raised from any of them", async () => {
  const parent = await open("hello");
  await parent.waitForIdle(/^Read: hello/);
  await parent.outcome("cap", { dollars: 4 });
  await parent.say("start $ true || $ true");
  const children = [await childOf(parent, 1), await childOf(parent, 2)];
  const AT_CAP = /paused at its spend cap\.\*\* The threads that share it have spent \$4\.00/;
  const [question] = await Promise.all(children.map((child) => child.shows(AT_CAP)));
  await listShows(parent, /needs an answer.*\n.*needs an answer/);
  assert.match(await children[0].outcome("cap", { dollars: 100 }), /shares the spend cap/);
  await children[0].press(question, question.components[0].components[0].label);
  await Promise.all(children.map((child) => child.shows(/^Output: /)));
  assert.match(await parent.outcome("cap", { dollars: 100 }), /The threads that share it have spent \$[789]\.00/);
  await waitForReports(parent, 2);
  await parent.outcome("cap", { dollars: 4 });
  await eventually(async () => /of a \$4\.00 cap/.test(await respondTo(parent, "status")));
});

test("a schedule's children wait for a person, and spend its budget", async () => {
  const parent = await open("hello");
  await parent.waitForIdle(/^Read: hello/);
  const { schedule } = await addSchedule(parent, "every 2h", "start $ echo one || $ echo two", { budget: 3 });
  await respondTo(parent, "schedule run", { schedule });
  const proposal = await parent.shows(/^<@\d+> \*\*May pi start 2 child threads\?\*\* Nobody was watching/);
  await parent.waitForIdle(/has run/);
  await parent.press(proposal, "Start");
  await listShows(parent, /^.*\$1\.00\n.*stopped.*\n.*stopped/);
  await parent.until(() => reportsRead(parent).length === 2);
  await parent.waitForIdle(/budget for today/);
  assert.equal(system.requests.length, 4);
  assert.match(await respondTo(parent, "schedule run", { schedule }), /budget for today is spent/);
});

test("what a hook's child schedules, or the run that reads its report, waits for a person and uses the hook's budget", async () => {
  system.script = (request) =>
    /^(later|Child 1)/.test(latestUserMessages(request).at(-1) ?? "")
      ? { tools: [{ name: "schedule", args: { when: "in 2h", prompt: "go on" } }] }
      : familyScript(request);
  const parent = await open("hello");
  await parent.waitForIdle(/^Read: hello/);
  const prompt = `later ${"and so on ".repeat(160)}to the end`;
  const hook = await addHook(parent, `start ${prompt}`, { budget: 20 });
  await hook.post({});
  const { files } = await parent.shows(/The whole prompt for child 1/);
  assert.equal(Buffer.from(files[0].bytes).toString(), prompt);
  await parent.press(await parent.shows(/May pi start 1 child thread/), "Start");
  for (const thread of [await childOf(parent, 1), parent]) {
    assert.match((await thread.shows(/uses the budget of/)).content, /waits for someone to confirm/);
    await thread.waitForIdle(/^Output: /);
  }
});

test("a DM and a private thread say why they cannot have children", async () => {
  const dm = world.addChannel("dm", { type: ChannelType.DM, recipientId: world.owner.id });
  const hidden = world.addChannel("private", { type: ChannelType.PrivateThread, parentId: world.general.id });
  for (const [channel, why] of [
    [dm, "A DM cannot have child threads"],
    [hidden, "A private thread cannot have child threads"],
  ]) {
    const thread = new ChannelDriver(system, channel);
    await thread.say("start one || two");
    await thread.waitForIdle(new RegExp(`^Output: ${why}`));
    assert.deepEqual([thread.count(new RegExp(`⚠ ${why}`)), thread.count(/Child threads/)], [1, 0]);
  }
});
