import assert from "node:assert/strict";
import { test } from "node:test";
import { needsGuard } from "../../../src/edge/conversation/tracking.ts";
import { CONTENT_LIMIT, withMention } from "../../../src/edge/discord/render/body.ts";
import { CHILDREN_LIMIT, messageIdFor, parentIdOf, requestIdOf } from "../../../src/features/children/contract.ts";
import { budgetLeft, endingOf, isNews, needsConfirmation } from "../../../src/features/children/edge/family.ts";
import { renderChildren, renderProposal } from "../../../src/features/children/edge/render.ts";
import { findUnansweredRequest } from "../../../src/features/children/worker/entries.ts";

const attended = { authorId: "1", isUnattended: false };
const child = (more) => ({ phase: "open", isRecent: false, status: null, merged: null, origin: attended, ...more });
const times = (count, fields) => Array.from({ length: count }, (_, at) => child({ number: at + 1, ...fields }));
const done = { status: { state: "done" } };

test("a child needs confirming past five that are running or recent, and in any unattended run", () => {
  for (const [others, origin, expected] of [
    [[], attended, false],
    [times(4), attended, false],
    [times(5), attended, true],
    [times(5, done), attended, false],
    [times(5, { ...done, isRecent: true }), attended, true],
    [[], { ...attended, isUnattended: true }, true],
  ])
    assert.equal(needsConfirmation(others, origin), expected);
});

test("the parent hears of the first ending, and after that only of a first success", () => {
  for (const [known, kind, expected] of [
    [null, "failed", true],
    ["failed", "stopped", false],
    ["stopped", "done", true],
    ["done", "done", false],
    ["done", "deleted", false],
  ])
    assert.equal(isNews(known, { kind }), expected);
});

test("a child's ending follows from its last run, or else from its first message", () => {
  const failed = { kind: "failed", cause: "no model" };
  for (const [run, expected] of [
    [{ isDone: true, firstOutcome: { kind: "stopped" } }, "done "],
    [{ failure: "no login", firstOutcome: failed }, "failed no login"],
    [{ firstOutcome: failed }, "failed no model"],
    [{ firstOutcome: { kind: "stopped", cause: "returned" } }, "stopped "],
  ])
    assert.equal(Object.values(endingOf({ isDone: false, failure: null, ...run })).join(" "), expected);
});

test("a budget is reduced by what the parent and the children of the same run have spent", () => {
  const origin = { ...attended, budget: { messageId: "run", dollars: 10, spentBefore: 100 } };
  const children = [child({ origin, status: { spent: 3 } }), child({ status: { spent: 50 } })];
  assert.deepEqual([budgetLeft(origin, 102, children), budgetLeft(origin, 120, children)], [5, 0]);
  assert.equal(budgetLeft(attended, 102, children), undefined);
});

test("the longest id of a message fits the protocol, and names its request and its parent", () => {
  const [request, parent] = ["1".repeat(20), "2".repeat(20)];
  const id = messageIdFor(request, "start", parent);
  assert.deepEqual(
    [id.length <= 64, requestIdOf(id), parentIdOf(id), requestIdOf(parent)],
    [true, request, parent, ""],
  );
});

test("the most children that a thread can have fit one message, each with its line and its button", () => {
  const work = { shown: "f".repeat(16), fileCount: 150, added: 12_000, removed: 3_400, check: "passed" };
  const status = { threadId: "9".repeat(19), state: "done", spent: 12.5, work };
  const list = renderChildren(times(CHILDREN_LIMIT, { status }));
  assert.deepEqual([list.content.split("\n").length, list.buttons.length], [CHILDREN_LIMIT + 1, CHILDREN_LIMIT]);
  const proposal = renderProposal(times(CHILDREN_LIMIT, { phase: "proposed", prompt: "*@everyone* ".repeat(500) }));
  for (const { content } of [list, withMention("9".repeat(20), proposal)]) assert.ok(content.length <= CONTENT_LIMIT);
});

test("only a request that no message follows counts as unanswered", () => {
  const request = { type: "custom", customType: "tiller-child", data: { id: "1", prompt: "task" } };
  assert.deepEqual(findUnansweredRequest([{ type: "message" }, request]), request.data);
  assert.equal(findUnansweredRequest([request, { type: "message" }]), undefined);
});

test("a hook's child needs that hook's guard, also when pi is asked to go on", () => {
  for (const isNeeded of [true, false]) {
    const trigger = { kind: "child", continues: { kind: "hook", id: 1, dueAt: 0, needsGuard: isNeeded } };
    const thread = { tracked: { running: { trigger } } };
    for (const message of [{ kind: "prompt", trigger }, { kind: "system" }])
      assert.equal(needsGuard(thread, message), isNeeded);
  }
});
