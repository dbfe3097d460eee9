import assert from "node:assert/strict";
import { test } from "node:test";
import {
  afterPause,
  afterReport,
  ORDER_LIMIT_MS,
  pollIntervalMs,
  whileWaiting,
} from "../../../src/features/move/edge/decision.ts";
import { withoutSecrets } from "../../../src/features/move/worker/history.ts";
import { sampleHistory } from "../../../src/features/move/worker/source.ts";
import { registerValues } from "../../../src/worker/secrets/known.ts";

const [source, target] = [
  { id: "a", name: "laptop" },
  { id: "b", name: "server" },
];
const inspecting = {
  source,
  target,
  isOwner: false,
  phase: { kind: "checking", order: { step: "inspect" } },
  since: 0,
  offlineSince: null,
};
const reports = {
  inspected: { kind: "inspected", name: "app", prefix: "", commits: ["1"], isSandboxed: true, isUntrusted: false },
  checked: { kind: "checked", project: "app-2", shared: ["1"] },
  packed: { kind: "packed", pieces: 2, digest: "d", left: {} },
  received: { kind: "received" },
  done: { kind: "done" },
  failed: { kind: "failed", cause: "the disk is full." },
};
const checking = afterReport(inspecting, reports.inspected, 0).move;
const pausing = afterReport(checking, reports.checked, 0).move;
const packing = afterPause(pausing, 0).move;
const receiving = afterReport(packing, reports.packed, 0).move;

test("each phase takes one report, and only the target's confirmation changes the owner", () => {
  const phases = [
    [inspecting, source, "inspected", "next"],
    [checking, target, "checked", "next"],
    [pausing, source, null, null],
    [packing, source, "packed", "next"],
    [receiving, target, "received", "commit"],
  ];
  for (const [move, machine, awaited, outcome] of phases)
    for (const report of Object.values(reports)) {
      const { kind, failure } = afterReport(move, report, 1);
      assert.deepEqual([kind, failure?.machine], report.kind === awaited ? [outcome, undefined] : ["fail", machine]);
    }
  assert.deepEqual(receiving.phase.order, {
    step: "receive",
    project: "app-2",
    pieces: 2,
    digest: "d",
    mayLeaveSandbox: false,
  });
});

test("a move outlasts a short outage, and fails after a long one or a step that never ends", () => {
  const offline = whileWaiting(receiving, false, 10, 100).move;
  assert.deepEqual(whileWaiting(offline, false, 109, 100), { kind: "stay" });
  assert.equal(whileWaiting(offline, true, 500, 100).move.offlineSince, null);
  assert.deepEqual(whileWaiting(offline, false, 110, 100).failure, { kind: "offline", machine: target });
  assert.deepEqual(whileWaiting(packing, true, ORDER_LIMIT_MS, 100).failure, { kind: "too-slow", machine: source });
  assert.deepEqual(whileWaiting(pausing, true, ORDER_LIMIT_MS, 100), { kind: "stay" });
  assert.deepEqual(
    [0, 1_001, 1e6].map((now) => pollIntervalMs(packing, now)),
    [150, 201, 5_000],
  );
});

test("the sample of a long history has its latest commits and its first, and leaves room for the branches", () => {
  const sample = sampleHistory(Array.from({ length: 1_000_000 }, (_, at) => at));
  assert.deepEqual([sample.slice(0, 3), sample.at(-1), sample.length < 250], [[0, 1, 2], 999_999, true]);
  assert.deepEqual(sampleHistory(["only"]), ["only"]);
});

test("a history travels without its secrets, and keeps its identifiers, images and valid signatures", () => {
  const secret = "q8Zr2mX7vLp4Tn9w";
  registerValues([secret], "project");
  const image = { type: "image", data: secret };
  const plain = { type: "thinking", thinking: "a plan", thinkingSignature: "s" };
  const content = [image, plain, { type: "thinking", thinking: `use ${secret}`, thinkingSignature: "s" }];
  assert.deepEqual(withoutSecrets({ parentId: secret, message: { content } }), {
    parentId: secret,
    message: { content: [image, plain, { type: "thinking", thinking: "use [hidden]", thinkingSignature: undefined }] },
  });
});

test("no field of a tool call's arguments keeps a secret, and OpenAI's reasoning item stays with its tool calls", () => {
  const secret = "w3Hk8sB2nQ6yRd5c";
  registerValues([secret], "project");
  const itemWith = (text) =>
    JSON.stringify({ type: "reasoning", id: "rs_1", summary: [{ text }], encrypted_content: "e" });
  const contentWith = (text) => [
    { type: "thinking", thinking: text, thinkingSignature: itemWith(text) },
    { type: "toolCall", id: "call_1|fc_1", arguments: { clientId: text, parts: [{ type: "image", id: text }] } },
  ];
  assert.deepEqual(withoutSecrets(contentWith(secret)), contentWith("[hidden]"));
});
