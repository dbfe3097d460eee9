import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { eventually, firstLine, firstLineScript } from "../../support/basics.ts";
import { buttonsOf, ChannelDriver } from "../../support/channel-driver.ts";
import { TRANSCRIBE_KEY } from "../../support/recogniser.ts";
import {
  addSchedule,
  friend,
  listShows,
  pairMachine,
  pingsIn,
  respondTo,
  runNow,
  schedulingScript,
  startedThread,
  system,
  world,
} from "../../support/systems/triggers.ts";

beforeEach(() => void (system.script = firstLineScript));

const timesIn = ({ content }) => [...content.matchAll(/<t:(\d+):f>/g)].map(([, seconds]) => seconds * 1000);
const clockIn = (timeZone) => (time) => new Date(time).toLocaleTimeString("en-GB", { timeZone });

test("the answer says how the time was read, in which zone, and the next three times", async () => {
  const channel = system.newChannel();
  const { reply } = await addSchedule(channel, "every weekday at 09:00", "triage");
  assert.match(reply.content, /every weekday at 09:00 \(Asia\/Tokyo\)/i);
  assert.deepEqual(timesIn(reply).map(clockIn("Asia/Tokyo")), Array(3).fill("09:00:00"));
  const named = await addSchedule(channel, "0 13 * * *", "lunch", { zone: "america/new york" });
  assert.deepEqual(timesIn(named.reply).map(clockIn("America/New_York")), Array(3).fill("13:00:00"));

  await system.changeSettings({ TILLER_TIME_ZONE: "Europe/Berlin" });
  assert.match((await addSchedule(channel, "13:00", "lunch")).reply.content, /\(Europe\/Berlin\)/);
  await system.changeSettings({ TILLER_TIME_ZONE: "" });
  assert.deepEqual(
    (await channel.suggestions("schedule add", "zone", "berl")).map(({ value }) => value),
    ["Europe/Berlin"],
  );
});

test("a time, a zone or a project that is not understood is refused, and the prompt is given back", async () => {
  const channel = system.newChannel();
  for (const [when, more, pattern] of [
    ["every weekday at 9 unless it rains", {}, /Try `in 20m`/],
    ["every 30s", {}, /at most once a minute/],
    ["yesterday 9am", {}, /has passed/],
    ["9am", { zone: "Mars/Olympus" }, /not a time zone/],
    ["9am", { project: "nowhere" }, /nowhere/],
  ]) {
    const { reply, schedule } = await addSchedule(channel, when, "my long prompt", more);
    assert.equal(schedule, undefined);
    assert.match(reply.content, pattern);
    assert.match(reply.content, /my long prompt/);
  }
});

test("a time with two readings waits for a button, and only the first press counts", async () => {
  const channel = system.newChannel();
  const { reply, schedule } = await addSchedule(channel, "every day at 5:30", "stand-up");
  const labels = buttonsOf(reply);
  const [morning, evening] = ["05:30", "17:30"].map((time) => labels.find((label) => label.endsWith(time)));
  assert.deepEqual(labels.toSorted(), [morning, evening, "Cancel"].sort());
  for (const action of ["pause", "resume"])
    assert.match(await respondTo(channel, `schedule ${action}`, { schedule }), /which do you mean/);
  const presses = [evening, morning].map((label) => system.discord.client.button(world.owner, reply, label));
  for (const press of presses) await system.discord.client.send(press);
  assert.deepEqual(timesIn(reply).map(clockIn("Asia/Tokyo")), Array(3).fill("17:30:00"));
  await listShows(channel, "schedule", /every day at 17:30.*\n.*\n-# next /);
});

test("the examples in a refusal can be copied from it", async () => {
  const channel = system.newChannel();
  const { reply } = await addSchedule(channel, "9am EST", "copy me");
  const examples = [...reply.content.matchAll(/`(.+?)`/g)].map(([, example]) => example);
  assert.ok(examples.includes("0 9 * * 1-5") && examples.includes("9am America/New_York"), reply.content);
  for (const example of examples) {
    const added = await addSchedule(channel, example, "copied");
    assert.match(added.reply.content, /\nNext: /, example);
    await channel.press(added.reply, "Cancel");
  }
});

test("in a thread it waits for the run in progress, does not steer it, and never overlaps itself", async () => {
  const thread = system.newThread();
  const long = system.longCommand("before-schedule");
  await thread.say(long.prompt);
  await long.started();
  const { schedule, reply } = await addSchedule(thread, "every 2h", "report");
  await runNow(thread, schedule);
  await thread.shows(/^⏰.*\n> report\n-# ⏳/);
  assert.match(await respondTo(thread, "schedule run", { schedule }), /runs never overlap/);
  await long.finish();
  await thread.shows(/has run/);
  assert.deepEqual(
    thread.shown.filter((each) => /^(Output|Read): /.test(each)),
    ["Output: finished", "Read: report"],
  );
  await listShows(thread, "schedule", new RegExp(`next <t:${timesIn(reply)[0] / 1000}:f>.*\n-# Last run.*✓ reported`));
});

test("in a channel each run opens a thread in its project, where approvals apply", async () => {
  const channel = system.newChannel();
  const { schedule } = await addSchedule(channel, "every 2h", "$ basename $PWD", { project: "careful" });
  for (const index of [0, 1]) {
    await runNow(channel, schedule);
    const starters = () => channel.channel.messages.filter(({ content }) => /^⏰.*\(you\): /.test(content));
    const thread = await channel.threadOf(await channel.until(() => starters()[index]));
    await thread.press(await thread.shows(/^<@\d+>[^]*basename/), "Allow once");
    await thread.shows(/^Output: careful/);
  }
});

test("a run with nothing to report pings nobody, and leaves no alarm in its thread", async () => {
  const thread = system.newThread();
  system.script = () => ({ text: "**NOTHING_TO_REPORT**" });
  await addSchedule(thread, "in 1s", "anything new?");
  await thread.waitForIdle(/^-# Nothing to report/);
  await listShows(thread, "schedule", /✓ nothing to report/);
  assert.deepEqual(pingsIn(thread), []);
  assert.match(system.modelSaw()[0], /answer with only NOTHING_TO_REPORT/);
  await eventually(async () => (await system.probe(thread)).alarm === null);
});

test("three failures in a row pause it and ping its author, and Resume works when pressed twice", async () => {
  const thread = await startedThread();
  const { schedule } = await addSchedule(thread, "every 2h", "flaky", {}, friend);
  system.script = () => ({ status: 503, error: "The model is down." });
  for (let run = 0; run < 3; run++) await runNow(thread, schedule);
  const notice = await thread.shows(/is paused\. It failed 3 times in a row: .*The model is down/);
  assert.deepEqual(notice.pinged, ["<@42>"]);
  const presses = [1, 2].map(() => system.discord.client.button(friend, notice, "Resume"));
  for (const press of presses) await system.discord.client.send(press);
  assert.match(notice.content, /Next: /);
  await listShows(thread, "schedule", /-# next /);
});

test("pausing and resuming just before a slot keeps that slot, and a removed schedule does not run", async () => {
  const thread = system.newThread();
  const removed = await addSchedule(thread, "in 3s", "never");
  await thread.press(removed.reply, "Cancel");
  assert.match(removed.reply.content, /was removed/);
  const { schedule } = await addSchedule(thread, "in 4s", "kept");
  assert.match(await respondTo(thread, "schedule pause", { schedule: `#${schedule}` }), /Paused/);
  await respondTo(thread, "schedule resume", { schedule: "kept" });
  await thread.shows(/has run/);
  assert.deepEqual(thread.read.map(firstLine), ["kept"]);
  assert.match(await respondTo(thread, "schedule remove", { schedule: removed.schedule }), /schedule list/);
});

test("a slot that passes while the edge and the machine are off runs once when they are back", async () => {
  const thread = await startedThread();
  await system.worker.stop();
  const { reply } = await addSchedule(thread, "in 2s", "after the outage");
  await system.edge.stop();
  await eventually(() => Date.now() > timesIn(reply)[0]);
  await system.startEdge();
  await thread.shows(/> after the outage\n-# ⏳/);
  await system.restartEdge();
  await system.startWorker();
  await thread.shows(/has run/);
  assert.deepEqual(thread.read.map(firstLine), ["hello", "after the outage"]);
});

test("its budget counts across its threads, and stops a run that would pass it", async () => {
  const channel = system.newChannel();
  const { schedule } = await addSchedule(channel, "every 2h", "spend", { budget: 0.25 });
  await runNow(channel, schedule);
  await listShows(channel, "schedule", /\$0\.10 of \$0\.25 today/);
  system.script = () => ({ tools: [{ name: "bash", args: { command: "true" } }] });
  await runNow(channel, schedule);
  const notice = await channel.shows(/has spent \$0\.30 of its \$0\.25/);
  assert.equal(notice.pinged.length, 1);
  assert.equal(system.requests.length, 3);
  assert.match(await respondTo(channel, "schedule run", { schedule }), /budget for today is spent/);

  system.script = firstLineScript;
  const thread = await channel.threadOf(
    channel.channel.messages.findLast(({ content }) => /\(you\): spend/.test(content)),
  );
  await thread.shows(/budget for today/);
  assert.equal(await thread.ask("a person goes on"), "Read: a person goes on");
});

test("it stops when its author is no longer allowed, or its thread is deleted", async () => {
  const thread = await startedThread();
  const { schedule } = await addSchedule(thread, "every 2h", "from a friend", {}, friend);
  await system.changeSettings({ TILLER_ALLOW_USERS: "" });
  await runNow(thread, schedule);
  await thread.shows(/is paused\. It cannot run: .*allowed/);
  assert.deepEqual(thread.read, ["hello"]);
  await system.changeSettings({ TILLER_ALLOW_USERS: friend.id });

  await addSchedule(thread, "every 2h", "into the void");
  world.deleteThread(thread.channel);
  const dm = world.dmWith(world.owner.id);
  await system.watch.until(() =>
    dm.messages.some(({ content }) => /is paused\. It cannot run: .*\n> into the void/.test(content)),
  );
});

test("a schedule whose machine is revoked says so at its next slot, and opens no thread", async () => {
  await pairMachine("server", ["site"]);
  const channel = system.newChannel();
  const { schedule } = await addSchedule(channel, "in 4s", "orphan", { project: "site" });
  await respondTo(channel, "machine revoke", { name: "server" });
  assert.equal((await channel.shows(/did not succeed: its machine was revoked/)).pinged.length, 1);
  assert.match(await respondTo(channel, "schedule run", { schedule }), /^It cannot run: its machine was revoked/);
  assert.equal(channel.count(/\(you\): orphan/), 0);
  assert.match(await respondTo(channel, "schedule remove", { schedule }), /was removed/);
});

test("a run keeps its project if its schedule is removed while its thread is being opened", async () => {
  const channel = system.newChannel();
  const { schedule } = await addSchedule(channel, "every 2h", "late starter", { project: "careful" });
  const gate = Promise.withResolvers();
  system.discord.intercept = async ({ body }, serve) => {
    if (/\(you\): late starter/.test(body?.content)) await gate.promise;
    return serve();
  };
  await runNow(channel, schedule);
  await respondTo(channel, "schedule remove", { schedule });
  gate.resolve();
  const thread = await channel.threadOf(await channel.shows(/\(you\): late starter/));
  await thread.shows(/^Read: late starter/);
  assert.match(await thread.status(), /careful/);
});

test("it runs in a thread that has been archived, and in a DM", async () => {
  const thread = await startedThread();
  const { schedule } = await addSchedule(thread, "every 2h", "wake up");
  world.archive(thread.channel);
  await runNow(system.general, schedule);
  await thread.shows(/has run/);

  const dm = new ChannelDriver(system, world.dmWith(world.owner.id));
  await addSchedule(dm, "in 1s", "in private");
  await dm.shows(/^Read: in private/);
  assert.doesNotMatch(await respondTo(system.general, "schedule list", {}, friend), /in private/);
});

test("pi schedules a check, which is shown with Cancel and runs with no tap", async () => {
  system.script = schedulingScript("check the deploy");
  const thread = system.newThread();
  await thread.say("later in 1s");
  assert.deepEqual(buttonsOf(await thread.shows(/^⏰.*\n> check the deploy\nNext: /)), ["Cancel"]);
  await thread.shows(/^Read: check the deploy/);
  await thread.say("later when pigs fly");
  await thread.shows(/^Output: .*could not be read as a time/);
});

test("what pi schedules needs a tap if it recurs", async () => {
  system.script = schedulingScript("poll");
  const thread = system.newThread();
  await thread.say("later every 5m");
  const proposal = await thread.shows(/waits for someone to confirm/);
  assert.deepEqual([buttonsOf(proposal), proposal.pinged.length], [["Confirm", "Cancel"], 1]);
  await listShows(thread, "schedule", /not confirmed/);
  await thread.press(proposal, "Confirm");
  assert.deepEqual(buttonsOf(proposal), ["Cancel"]);
  await thread.press(proposal, "Cancel");
});

test("pi lists what it scheduled as people have left it, and cancels only its own", async () => {
  const thread = system.newThread();
  const call = async (...calls) => {
    const before = thread.count(/^Output: /);
    system.script = (request) =>
      request.messages.at(-1).role === "user"
        ? { tools: calls.map((args) => ({ name: "schedule", args })) }
        : firstLineScript(request);
    await thread.say("go");
    await thread.until(() => thread.count(/^Output: /) > before);
    return system.requests.at(-1).messages.at(-1).text;
  };
  const theirs = await addSchedule(thread, "in 5h", "a person's");
  assert.match(await call({ when: "at 5:30", prompt: "unclear" }), /Nothing was scheduled.*; or /);
  assert.match(await call({ when: "in 1h", prompt: `use ${TRANSCRIBE_KEY}` }), /the prompt has a secret/);
  const added = ["first", "second", "third"].map((prompt) => ({ when: "in 1h", prompt }));
  const listed = await call(...added, { action: "list" });
  const [first, second, third] = [...listed.matchAll(/^(\d+): once/gm)].map(([, number]) => Number(number));
  assert.match(listed, /^.*"first"\n.*"second"\n.*"third"$/);

  await respondTo(thread, "schedule remove", { schedule: String(first) });
  await respondTo(thread, "schedule pause", { schedule: String(second) });
  assert.match(await call({ action: "cancel", number: Number(theirs.schedule) }), /^Nothing was cancelled/);
  assert.match(await call({ action: "cancel", number: third }), /^Cancelled/);
  assert.match(await call({ action: "list" }), /^.*paused: "second"$/);
  await thread.shows(/was cancelled by pi\.\n> third/);
  assert.doesNotMatch(await respondTo(thread, "schedule list"), /> third/);
});

test("/undo cancels what the turn scheduled, and Redo brings it back unless its time has passed", async () => {
  system.script = schedulingScript("check the undo");
  const thread = await startedThread();
  await thread.say("later in 1h");
  const [, number] = /Schedule (\d+)/.exec((await thread.shows(/> check the undo\nNext: /)).content);
  await thread.waitForIdle(/^Output: Requested/);
  await thread.command("undo");
  const undone = await thread.shows(new RegExp(`This cancels schedule ${number} \\(check the undo\\)`));
  await eventually(async () => !/check the undo/.test(await respondTo(thread, "schedule list")));
  await system.restartEdge();
  await thread.press(undone, "Redo");
  await thread.shows(new RegExp(`This brings back schedule ${number} `));
  await listShows(thread, "schedule", /> check the undo\n-# next /);

  // A paused schedule cannot run before the undo, however slow that is.
  system.script = schedulingScript("too late");
  await thread.say("later in 6s");
  const soon = await thread.shows(/> too late\nNext: /);
  await respondTo(thread, "schedule pause", { schedule: "too late" });
  await thread.until(() => thread.count(/^Output: Requested/) === 2);
  await thread.command("undo");
  const second = await thread.shows(/This cancels schedule \d+ \(too late\)/);
  await eventually(() => Date.now() > timesIn(soon)[0]);
  await thread.press(second, "Redo");
  await thread.shows(/This cannot bring back schedule \d+ \(too late\): the time has passed/);
  await listShows(thread, "schedule", /> too late\n-# ended/);
});

test("the sixth that pi schedules with nobody writing needs a tap", async () => {
  system.script = schedulingScript("later in 1s");
  const thread = system.newThread();
  await thread.say("later in 1s");
  const proposal = await thread.shows(/waits for someone to confirm/);
  assert.equal(thread.read.length, 6);
  system.script = firstLineScript;
  await thread.press(proposal, "Confirm");
  await thread.shows(/^Read: later in 1s/);
});

test("there can be 200 schedules, and each page of their list fits a message", async () => {
  const channel = system.newChannel();
  let added;
  do added = await addSchedule(channel, "every day at 03:00", "*_".repeat(500));
  while (added.schedule);
  assert.match(added.reply.content, /There are 200 schedules already/);
  const { original: list } = await channel.command("schedule list");
  await channel.press(list, "Next");
  assert.match(list.content, /page 2 of/);
});
