// Schedules and hooks under the simulation's faults: a virtual year in one thread, and a single run that opens a thread.
import { ThreadReports } from "../../src/edge/hub/core.ts";
import { Hooks } from "../../src/features/hooks/edge/hub.ts";
import { Schedules } from "../../src/features/schedules/edge/hub.ts";
import { Triggers } from "../../src/features/triggers/edge/hub.ts";
import { seeded } from "../support/random.ts";
import { ACTIONS, FAULTS } from "./actions.ts";
import { Person } from "./person.ts";
import { runUntilIdle } from "./schedule.ts";
import { checkNothingRanTwice, checkTriggers } from "./trigger-checker.ts";
import { Violation } from "./violation.ts";
import { CHANNEL_ID, partOf, World } from "./world.ts";

const HOUR_MS = 60 * 60_000;
const DAY_MS = 24 * HOUR_MS;
const OWNER = { id: "1", name: "you" };
const ZONES = ["Europe/Berlin", "America/New_York", "Australia/Sydney"];
/** After one of these, only what pi has read can be checked, because the edge's or the machine's records are gone. */
const DATA_LOSS = ["loseHome", "restoreEdge", "forgetMessage"];

/** In each of `ZONES`, the clocks skip 02:30 once a year, and repeat either that or 01:30. */
const SCHEDULES = [
  { when: "every day at 02:30", localMinutes: 150 },
  { when: "30 1 * * 0", localMinutes: 90, weekdays: ["Sun"] },
  { when: "every 31h", periodMs: 31 * HOUR_MS },
];

/** Adds and changes triggers as their owner does, and sends deliveries as a forge does. */
export class TriggerOwner {
  schedules = [];
  /** The keys of the deliveries that were answered with 202. */
  acknowledged = new Set();
  #deliveries = 0;

  constructor(world, inThread) {
    this.world = world;
    this.destination = { channelId: inThread ? world.threadId : CHANNEL_ID, parentId: CHANNEL_ID, inThread };
  }

  #call(Part, use) {
    return this.world.hub.call((hub) => use(partOf(hub, Part)))?.value;
  }

  #add(Part, fields, budget = 0) {
    const request = { key: this.world.discord.newId(), author: OWNER, prompt: "task", budget, target: null };
    return this.#call(Part, (part) => part.add({ ...request, destination: this.destination }, fields)).trigger;
  }

  addSchedule(schedule, zone) {
    const askedAt = this.world.now;
    const { id } = this.#add(Schedules, { when: schedule.when, zone, askedAt });
    this.schedules.push({ ...schedule, id, zone, askedAt });
  }

  addHook(budget = 0) {
    this.hookId = this.#add(Hooks, { hookId: "hook", secret: "secret", filter: [] }, budget).id;
  }

  /** With `isRepeat`, the sender repeats its last delivery, whether or not that was acknowledged. */
  deliver(isRepeat) {
    const key = `d${isRepeat ? this.#deliveries : ++this.#deliveries}`;
    // Entries in a trigger's history are told apart by their times.
    this.world.advanceTime(1);
    const result = this.#call(Hooks, (hooks) => hooks.receive("hook", { keys: [key], event: "push", body: key }));
    this.world.log?.(`the hook gets ${key}: ${result}`);
    if (result === "stored" || result === "repeat") this.acknowledged.add(key);
  }

  act(action, isChosen = () => true) {
    for (const { key } of this.world.hub.rows("triggers").filter(isChosen)) {
      const caller = { id: this.world.discord.newId(), person: OWNER, isOwner: true };
      this.#call(Triggers, (triggers) => triggers.change(caller, key, { action }));
    }
  }
}

/** Each seed draws on its own half of the faults. One seed in four may also lose data. */
function bagOf(below, people) {
  const mayLoseData = below(4) === 0;
  const faults = Object.keys(FAULTS).filter((name) => below(2) && (mayLoseData || !DATA_LOSS.includes(name)));
  const weighted = [...faults, ...people].flatMap((name) => Array(ACTIONS[name][0]).fill(name));
  return [...weighted, ...Array(25).fill("event"), ...Array(35).fill("events")];
}

function runActions(world, person, below, bag, count) {
  for (let left = count; left > 0; left--) {
    ACTIONS[bag[below(bag.length)]][1](world, below(2 ** 24), person);
    if (!world.hasSlowChannel) world.machine.settle();
  }
}

/** Ends every fault that lasts, and runs what is then due. */
function repair(world, person) {
  const { machine, discord } = world;
  world.areFaultsOver = machine.isOn = true;
  machine.isFull = machine.isDiskFull = false;
  if (machine.isHandedOff) machine.toggleHandoff();
  const wasDenied = discord.denied !== null;
  discord.denied = discord.broken = null;
  for (const object of world.objects) object.crashAt = null;
  if (wasDenied) person.perform({ kind: "status" });
  runUntilIdle(world, person, world.now + HOUR_MS);
  world.areFaultsOver = false;
}

/** Lets time pass with the edge running, in steps, because a Thread that waits for its worker checks on it often. */
function runFor(world, person, milliseconds) {
  for (const until = world.now + milliseconds; world.now < until;) {
    const next = Math.min(until, world.now + 12 * HOUR_MS);
    runUntilIdle(world, person, next);
    world.advanceTime(Math.max(0, next - world.now));
  }
}

function finish(world, person, owner) {
  // A trigger that failures have paused can pause again, for as long as it has old work.
  for (
    let round = 0;
    round < 30 && (round < 2 || world.hub.rows("triggers").some(({ queue }) => queue?.length));
    round++
  ) {
    repair(world, person);
    owner.act("resume");
    runFor(world, person, HOUR_MS);
  }
  owner.act("pause", ({ kind }) => kind === "schedule");
  const until = world.now;
  runUntilIdle(world, person);
  checkNothingRanTwice(world);
  return world.wasRewound || world.wasHomeLost ? {} : checkTriggers(world, owner, until);
}

/** Returns how many slots and deliveries ended in each way. Throws a Violation if one has no recorded end. */
export function runYear(seed, log) {
  const below = seeded(seed);
  const world = new World({ log, hasSlowChannel: below(2) === 0 });
  const person = new Person(world);
  person.begin("in a thread");
  runUntilIdle(world, person);
  const owner = new TriggerOwner(world, true);
  const zone = ZONES[seed % ZONES.length];
  for (const schedule of SCHEDULES) owner.addSchedule(schedule, zone);
  owner.addHook();
  const bag = bagOf(below, ["queue", "stop", "clear", "answer"]);

  for (const end = world.now + 365 * DAY_MS; world.now < end;) {
    // The faults come as a slot or a delivery is on its way, which is when they can do harm.
    const slots = world.hub.rows("triggers").map(({ state, nextAt }) => (state === "active" && nextAt) || Infinity);
    runFor(world, person, Math.max(0, Math.min(world.now + DAY_MS, ...slots) - world.now - 1));
    world.advanceTime(1);
    for (let burst = below(3); burst > 0; burst--) {
      if (below(3) === 0) owner.deliver(below(3) === 0);
      runActions(world, person, below, bag, below(15));
    }
    const rare = below(60);
    if (rare === 0) world.advanceTime((1 + below(4)) * DAY_MS);
    if (rare === 1) owner.act("pause", () => below(2) === 0);
    if (rare === 2) world.machine.kill();
    if (rare === 2 || rare === 3) runFor(world, person, (1 + below(4)) * DAY_MS);
    if (below(4) === 0) owner.act("resume");
    repair(world, person);
    if (world.wasRewound) world.backup = null;
  }
  return finish(world, person, owner);
}

/** One slot or one delivery in a channel must open exactly one thread. */
export function runOpening(seed, log) {
  const below = seeded(seed);
  const world = new World({ log, hasSlowChannel: below(2) === 0 });
  const person = new Person(world);
  const owner = new TriggerOwner(world, false);
  const isHook = below(2) === 0;
  if (isHook) owner.addHook();
  else owner.addSchedule({ when: "in 1m", periodMs: 60_000, isOnce: true }, "UTC");
  world.advanceTime(60_000);
  const bag = bagOf(below, []).filter((name) => !["restoreEdge", "forgetMessage"].includes(name));
  for (let burst = 3; burst > 0; burst--) {
    if (isHook) owner.deliver(true);
    runActions(world, person, below, bag, below(20));
  }
  repair(world, person);
  if (isHook) owner.deliver(true);
  const outcomes = finish(world, person, owner);
  if (world.discord.threads.size !== 1) throw new Violation(`one run opened ${world.discord.threads.size} threads`);
  return outcomes;
}

/** The first of two deliveries spends the hook's budget. Returns what pi has read by midnight UTC, and an hour later. */
export function runOverBudget() {
  const world = new World({});
  const person = new Person(world);
  person.begin("in a thread");
  runUntilIdle(world, person);
  const owner = new TriggerOwner(world, true);
  owner.addHook(1);
  owner.deliver(false);
  owner.deliver(false);
  const outcome = { kind: "done", cause: "", spent: 1 };
  const { id, trigger } = world.hub.rows("trigger-runs")[0].message;
  world.hub.call((hub) => partOf(hub, ThreadReports).reportOutcome({ kind: "outcome", id, trigger, outcome }));
  return [DAY_MS - (world.now % DAY_MS) - 1, HOUR_MS].map((milliseconds) => {
    runFor(world, person, milliseconds);
    return world.machine.history().flatMap(({ tillerId }) => /^hook-\d+-(.+)/.exec(tillerId)?.[1] ?? []);
  });
}

/** Stops at the first violation, and returns its seed. */
export function runTriggerSeeds(run, from, count) {
  const outcomes = {};
  for (let seed = from; seed < from + count; seed++) {
    try {
      for (const [outcome, times] of Object.entries(run(seed))) outcomes[outcome] = (outcomes[outcome] ?? 0) + times;
    } catch (error) {
      const what = error instanceof Violation ? error.message : error.stack;
      return { outcomes, failure: { trace: `Seed ${seed} of ${run.name}:\nVIOLATION: ${what}` } };
    }
  }
  return { outcomes, failure: null };
}
