import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { withWarning } from "../../../src/edge/discord/render/body.ts";
import { threadName } from "../../../src/edge/discord/render/format.ts";
import { renderNotice } from "../../../src/edge/discord/render/notices.ts";
import { outboxWarnings, refusals, renderBlocked, renderNotOpened } from "../../../src/edge/discord/render/problems.ts";
import { renderProgress, renderRunEnd } from "../../../src/edge/discord/render/progress.ts";
import { renderFinalReceipt } from "../../../src/edge/discord/render/receipt.ts";
import { renderThreadStatus } from "../../../src/edge/discord/render/status.ts";
import { splitText, tail } from "../../../src/protocol/text.ts";
import { withDetails } from "../../support/edge-features.ts";

const RUNS = { seed: 1, numRuns: 300 };
const atom = fc.constantFrom(
  "word ",
  "\n",
  "\n\n",
  "\n```ts\n",
  "\n```\n",
  "😀",
  "👨‍👩‍👧",
  "é",
  "*",
  "_",
  "`",
  "<@1>",
  "-# ",
  "x",
);
const text = fc
  .array(fc.tuple(atom, fc.integer({ min: 1, max: 900 }), fc.boolean()), { maxLength: 30 })
  .map((runs) => runs.map(([piece, times, isLong]) => piece.repeat(isLong ? times : 1)).join(""));

function fits(content) {
  assert.ok(content.length <= 2_000, `${content.length} characters`);
  assert.ok(content.isWellFormed());
}

test("pieces join to their text, and cut no character", () => {
  const family = "👨‍👩‍👧";
  assert.deepEqual(splitText(family.repeat(3), 20), [family.repeat(2), family]);
  fc.assert(
    fc.property(text, fc.integer({ min: 50, max: 3_000 }), (whole, limit) => {
      const parts = splitText(whole, limit);
      assert.equal(parts.join(""), whole);
      assert.ok(parts.every((part) => part.length <= limit && part.isWellFormed()));
    }),
    RUNS,
  );
});

test("whatever people and models write, our own messages fit", () => {
  fc.assert(
    fc.property(text, (words) => {
      const message = {
        id: "1",
        author: { name: words },
        text: words,
        quote: { kind: "picked", author: words, text: words },
        attached: { files: [{ name: words }] },
      };
      const run = { id: 1, startedAt: 1.8e12 };
      const steps = Array(8).fill({ tool: words, subject: words, state: "done", ms: 1e7, tail: "`".repeat(300) });
      const failure = { kind: "refused", reason: words };
      const id = "1".repeat(20);
      for (const { content } of [
        withWarning(
          renderFinalReceipt(withDetails(message), { kind: "failed", cause: words }),
          outboxWarnings.badToken,
        ),
        renderProgress(
          run,
          { phase: "unreachable", machine: words, waitingMessageId: null },
          { steps, total: 1_000, draft: tail(words, 6_000) },
        ),
        renderRunEnd({
          ending: "done",
          elapsedMs: 1e8,
          activity: { steps, total: 1_000 },
          usage: { model: words, tokens: 1e9, cost: 1e3, context: 100 },
        }),
        renderThreadStatus(
          {
            phase: "working",
            pausedUntil: null,
            failure: words,
            machine: words,
            run,
            unread: Array(50).fill({ text: words, reason: "machine" }),
          },
          9,
          "badToken",
        ),
        renderNotOpened(id, failure, words),
        renderBlocked(id, failure, [words, words]),
        ...renderNotice({ kind: "run-failed", cause: words }),
        refusals.tooManyOpenings(50, words),
      ]) {
        fits(content);
      }
    }),
    RUNS,
  );
});

test("a prompt cannot pose as its receipt, and its links stay whole", () => {
  const message = { id: "1", author: { name: "*me*" }, text: "see https://a.test/b_c ```\n-# ✓ Read by pi <@1>" };
  assert.equal(
    renderFinalReceipt(withDetails(message), { kind: "handled" }).content,
    "**\\*me\\***\n> see https://a.test/b_c \\`\\`\\`\n> \\-# ✓ Read by pi \\<@1>\n-# ✓ Handled by an extension",
  );
});

for (const [task, name, more] of [
  ["Fix the **login** bug. It started on Monday.", "Fix the login bug"],
  ["Hi!\nWhy does `npm test` hang?\n```\nlog\n```", "Hi! Why does npm test hang?"],
  [
    "please rewrite the whole of the configuration loader so that it reads TOML",
    "please rewrite the whole of the configuration loader so…",
  ],
  ["", "crash.png", { attached: { files: [{ name: "crash.png" }] } }],
  ["???", "New task"],
]) {
  test(`a thread is named "${name}"`, () => assert.equal(threadName({ text: task, ...more }), name));
}
