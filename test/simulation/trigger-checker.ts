// Checks what became of every slot and every delivery. It works out the slots by itself, without the product's code.
import { ensure } from "./violation.ts";

const HALF_HOUR_MS = 30 * 60_000;

/** A daily slot is the first moment of a local day at which the clocks show its time or a later one. */
function slotsOf({ askedAt, zone, localMinutes, weekdays, periodMs, isOnce }, until) {
  if (periodMs) {
    const length = isOnce ? 1 : Math.floor((until - askedAt) / periodMs);
    return Array.from({ length }, (_, index) => askedAt + (index + 1) * periodMs);
  }
  const clock = new Intl.DateTimeFormat("en-GB", {
    timeZone: zone,
    weekday: "short",
    hour: "2-digit",
    minute: "2-digit",
  });
  const slots = [];
  let lastDay = null;
  for (let time = askedAt - (askedAt % HALF_HOUR_MS); time <= until; time += HALF_HOUR_MS) {
    const [day, hours, minutes] = clock.format(time).split(/[ ,:]+/);
    if (day === lastDay || hours * 60 + Number(minutes) < localMinutes) continue;
    lastDay = day;
    if (time > askedAt && (weekdays?.includes(day) ?? true)) slots.push(time);
  }
  return slots;
}

export function checkNothingRanTwice({ machine, wasHomeLost }) {
  const read = machine.history().slice(wasHomeLost ? machine.lostHistory.length : 0);
  const seen = new Set();
  for (const { tillerId } of read) {
    ensure(!seen.has(tillerId), () => `${tillerId} was read twice`);
    seen.add(tillerId);
  }
}

/** Returns how many ended in each way. */
export function checkTriggers(world, owner, until) {
  const read = world.machine.history().map(({ tillerId }) => tillerId);
  const entriesOf = (id) => [...world.triggerLog.values()].filter((entry) => entry.id === id);
  const outcomes = {};
  for (const { kind, reason, count = 1, cause } of world.triggerLog.values()) {
    const name = reason ? `skipped (${reason})` : kind;
    outcomes[name] = (outcomes[name] ?? 0) + count;
    ensure(kind !== "failed" || cause, () => "a run failed with no cause");
  }
  ensure(
    world.hub.rows("trigger-runs").length === 0,
    () => `${world.hub.rows("trigger-runs")[0].message.id} never ended`,
  );
  for (const schedule of owner.schedules) checkSchedule(schedule, entriesOf(schedule.id), read, world, until);
  if (owner.hookId) checkHook(owner, entriesOf(owner.hookId), read, world);
  return outcomes;
}

function checkSchedule(schedule, entries, read, world, until) {
  const { id, when } = schedule;
  const slots = slotsOf(schedule, until);
  const name = (at) => `"${when}" at ${new Date(at).toISOString()}`;
  for (const { at, kind } of entries) {
    const wasRead = read.includes(`schedule-${id}-${at}`);
    ensure(slots.includes(at), () => `${name(at)} is ${kind}, and is no slot`);
    ensure(kind !== "done" || wasRead || world.machine.hasSwallowed, () => `${name(at)} is done, and was not read`);
    ensure(kind !== "skipped" || !wasRead, () => `${name(at)} was skipped, and was read`);
  }
  // An entry for skipped slots stands for that many from its own on, other than those that ran.
  let skipsLeft = 0;
  for (const slot of slots) {
    const entry = entries.find(({ at }) => at === slot);
    if (entry?.kind === "skipped") skipsLeft += entry.count;
    else if (entry) continue;
    ensure(skipsLeft-- > 0 && !read.includes(`schedule-${id}-${slot}`), () => `${name(slot)} has no record`);
  }
  ensure(skipsLeft === 0, () => `"${when}" counts ${skipsLeft} skipped slots too many`);
}

function checkHook({ hookId, acknowledged }, entries, read, world) {
  const prefix = `hook-${hookId}-`;
  const keysIn = (ids) => ids.filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
  const [stored, ran] = [keysIn([...world.stored.keys()]), keysIn(read)];
  for (const key of acknowledged) ensure(stored.includes(key), () => `${key} was acknowledged, and never arrived`);
  ensure(entries.length === stored.length, () => `${stored.length} deliveries have ${entries.length} outcomes`);
  const inOrder = ran.toSorted((a, b) => a.slice(1) - b.slice(1));
  ensure(String(ran) === String(inOrder), () => `deliveries ran out of order: ${ran}`);
  const done = entries.filter(({ kind }) => kind === "done").length;
  ensure(
    done <= ran.length || world.machine.hasSwallowed,
    () => `${done} deliveries are done, and pi read ${ran.length}`,
  );
}
