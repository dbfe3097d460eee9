import { seeded } from "../support/random.ts";
import { ACTIONS, CALL_ACTIONS, CHILD_ACTIONS, FAULTS, MOVE_ACTIONS, runNextEvent, PEOPLE } from "./actions.ts";
import { addOutcomes, check } from "./checker.ts";
import { Violation } from "./violation.ts";
import { PULL_REQUEST_ACTIONS } from "./model-pull-request.ts";
import { People } from "./person.ts";
import { World } from "./world.ts";

const MAX_EVENTS = 5_000;
/** A random number with which the model answers, and no extension swallows a message. */
const NO_FAULTS = 9;

/**
 * Each schedule draws on its own random half of the faults, so that rare faults occur together. `kind` is "messages",
 * "moves" or "children". With the last two, an action has a third number, which picks the thread and machine that it is
 * aimed at.
 */
export function scheduleOf(seed, kind = "messages") {
  const below = seeded(seed);
  const hasMoves = kind === "moves" || (kind === "children" && seed % 5 === 0);
  const hasChildren = kind === "children";
  const bag = [];
  const add = (name, times) => bag.push(...Array(times).fill(name));
  const addAll = (actions) => Object.entries(actions).forEach(([name, [weight]]) => add(name, weight));
  addAll(PEOPLE);
  for (const [name, [weight]] of Object.entries(FAULTS)) if (below(2)) add(name, weight);
  if (seed % 4 === 0 && !hasChildren) addAll(PULL_REQUEST_ACTIONS);
  add("event", 25);
  add("events", 35);
  if (hasMoves) addAll(MOVE_ACTIONS);
  if (hasChildren) addAll(CHILD_ACTIONS);
  if (kind !== "messages") addAll(CALL_ACTIONS);
  const draw = () => [bag[below(bag.length)], below(2 ** 24), ...(kind === "messages" ? [] : [below(60)])];
  const actions = Array.from({ length: 10 + below(50) }, draw);
  // Most of such a schedule should come after its first move or its first children.
  if (kind !== "messages")
    actions.splice(below(6), 0, ["progress", 39, 0], [hasChildren ? "startChildren" : "move", below(2 ** 24), 0]);
  const hasGateway = below(3) > 0;
  const start = ["in a thread", "by command", "by mention"][below(hasGateway ? 3 : 2)];
  const traits = { hasGateway, hasSlowChannel: below(2) === 0, hasCheck: below(3) === 0 };
  return { ...traits, ...(hasMoves && { hasMoves }), ...(hasChildren && { hasChildren }), start, actions };
}

/** A third of the actions are aimed at the machine that does not own the thread, if there is one. */
function machineFor({ threads, main }, aim) {
  const { owner, machines } = aim < 20 ? main : threads[(aim >> 2) % threads.length];
  return (aim % 3 === 2 && machines.find((machine) => machine !== owner)) || owner;
}

/** Runs events and advances the clock until nothing is left to happen. If `person` is given, they answer every dialog. */
export function runUntilIdle(world, person, deadline = Infinity) {
  for (const object of world.objects) object.crashAt = null;
  for (let events = 0; events < MAX_EVENTS * world.threads.length; events++) {
    if (runNextEvent(world, ((events * 7) << 4) | NO_FAULTS)) continue;
    if (person?.answer()) world.advanceTime(1_000);
    if (runNextEvent(world, NO_FAULTS)) continue;
    // The Gateway always has an alarm for its next heartbeat, which is years away in this world.
    const gatewayAt =
      world.gateway.alarm !== null && world.gateway.alarm - world.now < 1e10 ? world.gateway.alarm : Infinity;
    const next = Math.min(
      ...world.threads.map(({ object }) => object.alarm ?? Infinity),
      world.hub.alarm ?? Infinity,
      gatewayAt,
      world.nextWorkerTimeout(),
    );
    if (next === Infinity || next > deadline) return;
    world.advanceTime(next - world.now);
  }
  throw new Violation("it never became idle");
}

/** One item fails for ever. A new message must still be read, and its answer posted, within an hour. */
function checkLivenessWhileBroken(world, people) {
  const person = people.of(world.main);
  const runForAnHour = () => runUntilIdle(world, people, world.now + 60 * 60_000);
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
export function runSchedule({ start, actions, ...traits }, log) {
  const world = new World({ log, ...traits });
  const people = new People(world);
  const person = people.of(world.main);
  const startedAt = world.now;
  person.begin(start);
  for (const [name, random, aim = 0] of actions) {
    const machine = machineFor(world, aim);
    if (aim > 0 && name in FAULTS)
      log?.(`(on ${machine.worker.id}, in thread ${world.threads.indexOf(machine.thread)})`);
    machine.thread.wasDisturbed ||= name.startsWith("extension");
    world.within(machine, () => ACTIONS[name][1](world, random, people.of(machine.thread), people));
    if (!world.hasSlowChannel) world.settle();
  }

  log?.("the faults stop");
  world.areFaultsOver = true;
  for (const worker of world.workers) Object.assign(worker, { isOn: true, isFull: false, isDiskFull: false });
  world.discord.denied = null;
  for (const machine of world.machines) if (machine.isHandedOff) machine.toggleHandoff();
  if (world.discord.broken !== null && person.canAct && !world.wasDenied) checkLivenessWhileBroken(world, people);
  [world.brokenPart, world.discord.broken] = [world.discord.broken, null];
  world.children?.due.clear();
  runUntilIdle(world, people);
  if (world.moves && world.machines.some(({ wasHandedOff }) => wasHandedOff)) {
    // A copy that pi's terminal had open when the thread left is removed when its machine next connects.
    for (const worker of world.workers) worker.cutControl();
    runUntilIdle(world, people);
  }
  if (world.wasDenied) {
    // The bot's DM asks for this once the permission is back.
    people.each((each) => each.perform({ kind: "status" }));
    runUntilIdle(world, people);
  }
  if (world.children && person.pressFeature("start-children", -1)) runUntilIdle(world, people);
  // The world is checked twice: as it is, and after a last message, which flushes out anything that pi still holds.
  check(world, people, startedAt);
  world.advanceTime(1_000);
  // A restored Gateway does not forward the plain messages of a thread that was opened after the backup.
  const isForwarded = (each) => each === person || !world.wasRewound;
  const labels = people.each((each) => each.canAct && ((isForwarded(each) && each.write()) || each.say()));
  runUntilIdle(world, people);
  for (const [index, last] of labels.entries()) {
    const wasRead = world.threads[index].owner.history().some(({ content }) => content.split("\n")[0] === last);
    if (!wasRead && (last || index === 0)) throw new Violation(`${last}, sent after the faults, was not read`);
  }
  return check(world, people, startedAt);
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
  return `${lines.slice(0, 1_000).join("\n")}\nVIOLATION: ${error instanceof Violation ? error.message : error.stack}`;
}

/** Stops at the first violation, and returns its shrunk schedule. */
export function runSeeds(from, count, kind = "messages") {
  const outcomes = {};
  for (let seed = from; seed < from + count; seed++) {
    try {
      addOutcomes(outcomes, runSchedule(scheduleOf(seed, kind)));
    } catch {
      const schedule = shrink(scheduleOf(seed, kind));
      const trace = `Seed ${seed}, shrunk to ${schedule.actions.length} actions:\n${traceOf(schedule)}`;
      return { outcomes, failure: { schedule, trace } };
    }
  }
  return { outcomes, failure: null };
}
