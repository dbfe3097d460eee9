import assert from "node:assert/strict";
import { test } from "node:test";
import { planSessions } from "../../../src/worker/supervisor/eviction.ts";

const LIMITS = { maxSessions: 3, maxWaiting: 2, maxWarm: 2, idleMs: 100 };

/** The threads are given oldest first, and are named by their index. */
function plan(states, now = 10) {
  const threads = states.split(" ").map((state, since) => ({ state, since }));
  const { admit, close, atCapacity } = planSessions(threads.toReversed(), LIMITS, now);
  const describe = (verb) => (thread) => `${verb} ${thread.since}`;
  const closes = close.map(([thread, reason]) => `close ${thread.since} (${reason})`);
  return [...admit.map(describe("admit")), ...closes, ...atCapacity.map(describe("tell"))].join(", ");
}

for (const [states, expected, now] of [
  ["working queued queued queued", "admit 1, admit 2, tell 3"],
  ["working starting idle queued queued", "close 2 (idle), tell 4"],
  ["working working closing queued", ""],
  ["idle idle idle cold recovering", "close 0 (idle)"],
  ["waiting background working working queued", "admit 4"],
  ["waiting background waiting", "close 0 (crowded)"],
  ["idle background waiting working", "close 0 (idle), close 1 (idle)", 200],
  ["working working working working idle queued", "close 4 (idle), tell 5"],
])
  test(`the pool's plan for: ${states}`, () => assert.equal(plan(states, now), expected));
