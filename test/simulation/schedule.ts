import { seeded } from "../support/random.ts";
import { ACTIONS, FAULTS, move, PEOPLE } from "./actions.ts";
import { check } from "./checker.ts";
import { Violation } from "./violation.ts";
import { Person } from "./person.ts";
import { World } from "./world.ts";

const MOVES_TO_REST = 5_000;
/** Dice on which the model answers and no handler swallows anything. */
const CALM = 9;

/** Each schedule draws on its own random half of the faults, so that rare ones meet. */
export function scheduleOf(seed) {
  const below = seeded(seed);
  const bag = [];
  const add = (name, times) => bag.push(...Array(times).fill(name));
  for (const [name, [weight]] of Object.entries(PEOPLE)) add(name, weight);
  for (const [name, [weight]] of Object.entries(FAULTS)) if (below(2)) add(name, weight);
  add("move", 25);
  add("moves", 35);
  const actions = Array.from({ length: 10 + below(50) }, () => [bag[below(bag.length)], below(2 ** 24)]);
  const hasGateway = below(3) > 0;
  return { hasGateway, start: ["in a thread", "by command", "by mention"][below(hasGateway ? 3 : 2)], actions };
}

/** Given a person, they answer whatever is asked. */
export function comeToRest(world, person) {
  for (const durable of world.objects) durable.doom = null;
  for (let moves = 0; moves < MOVES_TO_REST; moves++) {
    if (move(world, ((moves * 7) << 4) | CALM)) continue;
    if (person?.answer()) world.pass(1_000);
    if (move(world, CALM)) continue;
    // The Gateway alone never rests. Its heartbeat here is years away.
    const gatewayAt =
      world.gateway.alarm !== null && world.gateway.alarm - world.now < 1e10 ? world.gateway.alarm : Infinity;
    const next = Math.min(world.thread.alarm ?? Infinity, world.hub.alarm ?? Infinity, gatewayAt, world.deafAt());
    if (next === Infinity) return;
    world.pass(next - world.now);
  }
  throw new Violation("it never came to rest");
}

/** Throws if the promise is broken. */
export function play({ hasGateway, start, actions }, note) {
  const world = new World({ note, hasGateway });
  const person = new Person(world);
  const startedAt = world.now;
  person.begin(start);
  for (const [name, dice] of actions) ACTIONS[name][1](world, dice, person);

  note?.("the faults stop");
  world.machine.isOn = true;
  world.discord.denied = null;
  if (world.machine.isLent) world.machine.toggleLoan();
  comeToRest(world, person);
  if (world.wasDenied) {
    // The bot's DM asks for this once the permission is back.
    person.act({ kind: "status" });
    comeToRest(world, person);
  }
  // Before anyone nudges it, and after: a last message flushes out whatever pi still holds.
  check(world, person, startedAt);
  const last = person.write() ?? person.say();
  comeToRest(world, person);
  const wasRead = world.machine.history().some(({ content }) => content === last);
  if (!wasRead) throw new Violation(`${last}, sent after the faults, was not read`);
  return check(world, person, startedAt);
}

function faultOf(schedule, note) {
  try {
    play(schedule, note);
    return null;
  } catch (error) {
    return error;
  }
}

/** Drops actions for as long as the schedule still fails, and tells what is left. */
export function shrunkStory(seed) {
  let schedule = scheduleOf(seed);
  for (let before = Infinity; schedule.actions.length < before;) {
    before = schedule.actions.length;
    for (let at = before - 1; at >= 0; at--) {
      const shorter = { ...schedule, actions: schedule.actions.toSpliced(at, 1) };
      if (faultOf(shorter)) schedule = shorter;
    }
  }
  const lines = [];
  const fault = faultOf(schedule, (line) => lines.push(line));
  const verdict = fault instanceof Violation ? fault.message : fault.stack;
  return `Seed ${seed}, shrunk to ${schedule.actions.length} actions:\n${lines.slice(0, 300).join("\n")}\nVIOLATION: ${verdict}`;
}

/** Stops at the first violation. */
export function playSeeds(from, count) {
  const endings = {};
  for (let seed = from; seed < from + count; seed++) {
    try {
      for (const [ending, times] of Object.entries(play(scheduleOf(seed))))
        endings[ending] = (endings[ending] ?? 0) + times;
    } catch {
      return { endings, story: shrunkStory(seed) };
    }
  }
  return { endings, story: null };
}
