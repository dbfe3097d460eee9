// Which threads /threads shows to whom.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PermissionFlagsBits } from "discord-api-types/v10";
import {
  admittedThreads,
  matchingThreads,
  pageOf,
  privateThreadsToCheck,
  renderThreads,
  spentToday,
} from "../../../src/features/threads/edge/list.ts";
import { accessTo } from "../../../src/features/threads/edge/permissions.ts";
import { parseWords } from "../../../src/features/threads/edge/words.ts";

const laptop = { id: "laptop-id", name: "laptop", users: [], connected: true };
const server = { id: "server-id", name: "server", users: ["alice"], connected: false };

function row(threadId, machineId, state = "idle") {
  const today = { spent: 1, endsAt: 2 };
  const summary = { threadId, title: "Fix it", privateTo: null, project: "app", branch: "", spent: 1, today };
  return { summary: { ...summary, machineId, state }, activeAt: 0 };
}
const rows = [row("1", laptop.id, "asking"), row("2", server.id, "waiting"), row("3", null)];
function list(machines, userId, text = "", { from = rows, matches = new Map(), gaps = [] } = {}) {
  const admitted = admittedThreads(from, machines, { userId }, 1);
  return {
    ...pageOf(matchingThreads(admitted, parseWords(text), matches), 0),
    spentToday: spentToday(admitted, 1),
    gaps,
  };
}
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
  assert.match(renderThreads(list([], "bob", "", { from: [] }), "").content, /with \/pi/);
});

test("a thread that matches only by its conversation comes after those that match without it", () => {
  const matches = new Map([["1", { speaker: "pi", line: "It is idle" }]]);
  assert.deepEqual(ids(list([laptop], "bob", "idle", { matches })), ["3", "1"]);
});

test("quoted lines stay text, and are shortened so that the notes under them fit", () => {
  const from = Array.from({ length: 9 }, (_, at) => row(String(10n ** 18n + BigInt(at)), laptop.id));
  for (const { summary } of from) Object.assign(summary, { title: "t".repeat(99), privateTo: "bob" });
  const line = `# <@1> ${"*".repeat(150)}`;
  const matches = new Map(from.map(({ summary }) => [summary.threadId, { speaker: "user", line }]));
  const { content } = renderThreads(list([laptop], "bob", "word", { from, matches, gaps: ["g".repeat(400)] }), "word");
  assert.equal(content.match(/^> \\# \\<@1> \\\*/gm).length, 5);
  assert.match(content, /g{400}\n-# Page 1 of 2$/);
});

test("a title matches with or without its accents", () => {
  const from = [row("1", laptop.id)];
  from[0].summary.title = "Don’t touch the re\u0301sume\u0301";
  for (const typed of ["don't resume", "RÉSUMÉ"]) assert.deepEqual(ids(list([laptop], "bob", typed, { from })), ["1"]);
});

test("as many private threads are checked whatever matches, and those that match come first", () => {
  const privateIds = new Set(Array.from({ length: 30 }, (_, at) => String(at)));
  assert.equal(privateThreadsToCheck(privateIds, []).length, 20);
  const checked = privateThreadsToCheck(privateIds, [{ threadId: "public" }, { threadId: "29" }, { threadId: "0" }]);
  assert.deepEqual([checked.length, checked.slice(0, 3)], [20, ["29", "0", "1"]]);
});

test("a search is read as people type it", () => {
  for (const [typed, words] of [
    ["  Retry  retry LIMIT ", ["retry", "limit"]],
    ['"rate  limit" 429', ["rate limit", "429"]],
    ["“rate limit” `a.b()`", ["rate limit", "a.b()"]],
    ['"unclosed phrase', ["unclosed", "phrase"]],
    ["cafe\u0301 CAFÉ İzmir", ["cafe", "izmir"]],
    ["don’t retry, why?", ["don't", "retry", "why"]],
    ["'rate limit', ‘it’s over’ «a b» user's", ["rate limit", "it's over", "a b", "user's"]],
    ['"why?" a.ts', ["why?", "a.ts"]],
    ["??", ["??"]],
    ['""', []],
  ])
    assert.deepEqual(parseWords(typed), words);
});

test("who can read a channel follows Discord's order of roles and overwrites", () => {
  const { Administrator, ManageThreads, ReadMessageHistory, ViewChannel } = PermissionFlagsBits;
  const permissions = {
    guild: ViewChannel | ReadMessageHistory,
    admin: Administrator,
    mod: ManageThreads,
    a: 0n,
    b: 0n,
  };
  const roles = Object.entries(permissions).map(([id, bits]) => ({ id, permissions: String(bits) }));
  const deny = (id, bits = ViewChannel) => ({ id, allow: "0", deny: String(bits) });
  const allow = (id) => ({ id, allow: String(ViewChannel), deny: "0" });
  for (const [userId, own, overwrites, expected] of [
    ["bob", [], [], "public-threads"],
    ["bob", [], [deny("guild")], null],
    ["bob", [], [deny("guild", ReadMessageHistory)], null],
    ["bob", [], [deny("guild"), allow("a"), allow("alice")], null],
    ["bob", ["a"], [allow("a"), deny("guild")], "public-threads"],
    ["bob", ["a", "b"], [allow("a"), deny("b")], "public-threads"],
    ["bob", ["a"], [deny("bob"), allow("a")], null],
    ["bob", ["mod"], [], "all-threads"],
    ["bob", ["mod"], [deny("guild")], null],
    ["bob", ["admin"], [deny("bob")], "all-threads"],
    ["owner", [], [deny("guild")], "all-threads"],
  ]) {
    const access = accessTo({ id: "guild", owner_id: "owner", roles }, overwrites, { userId, roles: own });
    assert.equal(access, expected, JSON.stringify([userId, own, overwrites]));
  }
});
