import { seeded } from "../support/random.ts";
import { ACTIONS, FAULTS, runNextEvent, PEOPLE } from "./actions.ts";
import { check } from "./checker.ts";
import { Violation } from "./violation.ts";
import { PULL_REQUEST_ACTIONS } from "./model-pull-request.ts";
import { Person } from "./person.ts";
import { World } from "./world.ts";

const MAX_EVENTS = 5_000;
/** A random number with which the model answers, and no extension swallows a message. */
const NO_FAULTS = 9;

/** Each schedule draws on its own random half of the faults, so that rare faults occur together. */
export function scheduleOf(seed) {
  const below = seeded(seed);
  const bag = [];
  const add = (name, times) => bag.push(...Array(times).fill(name));
  for (const [name, [weight]] of Object.entries(PEOPLE)) add(name, weight);
  for (const [name, [weight]] of Object.entries(FAULTS)) if (below(2)) add(name, weight);
  if (seed % 4 === 0) for (const [name, [weight]] of Object.entries(PULL_REQUEST_ACTIONS)) add(name, weight);
  add("event", 25);
  add("events", 35);
  const actions = Array.from({ length: 10 + below(50) }, () => [bag[below(bag.length)], below(2 ** 24)]);
  const hasGateway = below(3) > 0;
  const start = ["in a thread", "by command", "by mention"][below(hasGateway ? 3 : 2)];
  return { hasGateway, hasSlowChannel: below(2) === 0, hasCheck: below(3) === 0, start, actions };
}

/** Runs events and advances the clock until nothing is left to happen. If `person` is given, they answer every dialog. */
export function runUntilIdle(world, person, deadline = Infinity) {
  for (const object of world.objects) object.crashAt = null;
  for (let events = 0; events < MAX_EVENTS; events++) {
    if (runNextEvent(world, ((events * 7) << 4) | NO_FAULTS)) continue;
    if (person?.answer()) world.advanceTime(1_000);
    if (runNextEvent(world, NO_FAULTS)) continue;
    // The Gateway always has an alarm for its next heartbeat, which is years away in this world.
    const gatewayAt =
      world.gateway.alarm !== null && world.gateway.alarm - world.now < 1e10 ? world.gateway.alarm : Infinity;
    const next = Math.min(
      world.thread.alarm ?? Infinity,
      world.hub.alarm ?? Infinity,
      gatewayAt,
      world.pingTimeoutAt(),
    );
    if (next === Infinity || next > deadline) return;
    world.advanceTime(next - world.now);
  }
  throw new Violation("it never became idle");
}

/** One item fails for ever. A new message must still be read, and its answer posted, within an hour. */
function checkLivenessWhileBroken(world, person) {
  const runForAnHour = () => runUntilIdle(world, person, world.now + 60 * 60_000);
  runForAnHour();
  world.advanceTime(1_000);
  const label = person.write() ?? person.say();
  runForAnHour();
  if (world.thread.rows("cells").some(({ pausedUntil }) => pausedUntil)) return;
  if (!world.machine.history().some(({ content }) => content === label))
    throw new Violation(`${label} is stuck behind a failing item`);
  const answer = world.machine.answers.at(-1);
  if (
    answer !== world.discord.broken &&
    !world.discord.messages.some(({ body }) => body.content.split("\n")[0] === answer)
  )
    throw new Violation(`${answer} is stuck behind a failing post`);
}

/** Throws a Violation if the delivery guarantee is broken. */
export function runSchedule({ hasGateway, hasSlowChannel, hasCheck, start, actions }, log) {
  const world = new World({ log, hasGateway, hasSlowChannel, hasCheck });
  const person = new Person(world);
  const startedAt = world.now;
  person.begin(start);
  for (const [name, random] of actions) {
    ACTIONS[name][1](world, random, person);
    if (!hasSlowChannel) world.machine.settle();
  }

  log?.("the faults stop");
  world.areFaultsOver = world.machine.isOn = true;
  world.machine.isFull = world.machine.isDiskFull = false;
  world.discord.denied = null;
  if (world.machine.isHandedOff) world.machine.toggleHandoff();
  if (world.discord.broken !== null && person.canAct && !world.wasDenied) checkLivenessWhileBroken(world, person);
  [world.brokenPart, world.discord.broken] = [world.discord.broken, null];
  runUntilIdle(world, person);
  if (world.wasDenied) {
    // The bot's DM asks for this once the permission is back.
    person.perform({ kind: "status" });
    runUntilIdle(world, person);
  }
  // The world is checked twice: as it is, and after a last message, which flushes out anything that pi still holds.
  check(world, person, startedAt);
  world.advanceTime(1_000);
  const last = person.write() ?? person.say();
  runUntilIdle(world, person);
  const wasRead = world.machine.history().some(({ content }) => content === last);
  if (!wasRead) throw new Violation(`${last}, sent after the faults, was not read`);
  return check(world, person, startedAt);
}

/** Returns what the schedule throws, or null. */
export function errorOf(schedule, log) {
  try {
    runSchedule(schedule, log);
    return null;
  } catch (error) {
    return error;
  }
}

/** Drops actions from a failing schedule for as long as it still fails. */
function shrink(failing) {
  let schedule = failing;
  for (let before = Infinity; schedule.actions.length < before;) {
    before = schedule.actions.length;
    for (let at = before - 1; at >= 0; at--) {
      const shorter = { ...schedule, actions: schedule.actions.toSpliced(at, 1) };
      if (errorOf(shorter)) schedule = shorter;
    }
  }
  return schedule;
}

/** What happens in a schedule, ending in its violation. Returns null if it has none. */
export function traceOf(schedule) {
  const lines = [];
  const error = errorOf(schedule, (line) => lines.push(line));
  if (!error) return null;
  return `${lines.slice(0, 300).join("\n")}\nVIOLATION: ${error instanceof Violation ? error.message : error.stack}`;
}

/** Stops at the first violation, and returns its shrunk schedule. */
export function runSeeds(from, count) {
  const outcomes = {};
  for (let seed = from; seed < from + count; seed++) {
    try {
      for (const [outcome, times] of Object.entries(runSchedule(scheduleOf(seed))))
        outcomes[outcome] = (outcomes[outcome] ?? 0) + times;
    } catch {
      const schedule = shrink(scheduleOf(seed));
      const trace = `Seed ${seed}, shrunk to ${schedule.actions.length} actions:\n${traceOf(schedule)}`;
      return { outcomes, failure: { schedule, trace } };
    }
  }
  return { outcomes, failure: null };
}
