// Which threads /threads shows to whom.
import assert from "node:assert/strict";
import { test } from "node:test";
import { listThreads, renderThreads } from "../../../src/features/threads/edge/list.ts";

const laptop = { id: "laptop-id", name: "laptop", users: [], connected: true };
const server = { id: "server-id", name: "server", users: ["alice"], connected: false };

function row(threadId, machineId, state = "idle") {
  const today = { spent: 1, endsAt: 2 };
  const summary = { threadId, title: "Fix it", privateTo: null, project: "app", branch: "", spent: 1, today };
  return { summary: { ...summary, machineId, state }, activeAt: 0 };
}
const rows = [row("1", laptop.id, "asking"), row("2", server.id, "waiting"), row("3", null)];
const list = (machines, userId, text = "") => listThreads(rows, machines, { userId, text, page: 0 }, 1);
const ids = ({ threads }) => threads.map(({ threadId }) => threadId);

test("revoking a machine does not show its threads, or their cost, to those whom it kept out", () => {
  assert.deepEqual(ids(list([laptop, server], "alice")), ["1", "2", "3"]);
  for (const machines of [[laptop, server], [laptop]]) {
    const shown = list(machines, "bob");
    assert.deepEqual([ids(shown), shown.spentToday], [["1", "3"], 2]);
  }
});

test("a search finds a thread by its state, and work for a machine that is off by the word offline", () => {
  assert.deepEqual(ids(list([laptop, server], "alice", "asking")), ["1"]);
  assert.deepEqual(ids(list([laptop, server], "alice", "Offline")), ["2"]);
});

test("an empty list says what to do next", () => {
  assert.match(renderThreads(list([laptop], "bob", "nothing"), "nothing").content, /Every word must be in/);
  assert.match(renderThreads(listThreads([], [], { userId: "bob", text: "", page: 0 }, 1), "").content, /with \/pi/);
});
