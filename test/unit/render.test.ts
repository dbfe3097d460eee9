import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { notices } from "../../src/edge/render/notices.ts";
import { renderProgress } from "../../src/edge/render/progress.ts";
import { renderSettled } from "../../src/edge/render/receipt.ts";
import { splitMarkdown } from "../../src/edge/render/split.ts";
import { renderThreadStatus } from "../../src/edge/render/status.ts";
import { pieces } from "../../src/protocol/text.ts";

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

test("a split answer loses nothing, and every part fits", () => {
  const words = (markdown) => markdown.replace(/```(ts)?|[\s`]/g, "");
  fc.assert(
    fc.property(text, (answer) => {
      const parts = splitMarkdown(answer);
      parts.forEach(fits);
      assert.equal(parts.map(words).join(""), words(answer));
    }),
    RUNS,
  );
});

test("pieces join to their text, and cut no character", () => {
  const family = "👨‍👩‍👧";
  assert.deepEqual(pieces(family.repeat(3), 20), [family.repeat(2), family]);
  fc.assert(
    fc.property(text, fc.integer({ min: 50, max: 3_000 }), (whole, limit) => {
      const parts = pieces(whole, limit);
      assert.equal(parts.join(""), whole);
      assert.ok(parts.every((part) => part.length <= limit && part.isWellFormed()));
    }),
    RUNS,
  );
});

test("whatever people and models write, our own messages fit", () => {
  fc.assert(
    fc.property(text, (words) => {
      const letter = { id: "1", author: { name: words }, text: words, quote: { author: words, text: words } };
      const run = { id: 1, startedAt: 1.8e12 };
      const steps = Array(8).fill({ tool: words, subject: words, state: "running" });
      const obstacle = { kind: "refused", reason: words };
      const id = "1".repeat(20);
      for (const { content } of [
        renderSettled(letter, { kind: "failed", cause: words }),
        renderProgress(run, "unreachable", words, { steps, total: 1_000, remark: words }),
        renderThreadStatus({
          machine: words,
          run,
          unread: Array(50).fill({ text: words, wait: "machine" }),
          undelivered: 9,
        }),
        notices.notOpened(id, obstacle, words),
        notices.cutOff(id, obstacle, [words, words]),
        notices.runFailed(words),
        notices.full(50, words),
      ]) {
        fits(content);
      }
    }),
    RUNS,
  );
});

test("a prompt cannot pose as its receipt, and its links stay whole", () => {
  const letter = { id: "1", author: { name: "*me*" }, text: "see https://a.test/b_c ```\n-# ✓ Read by pi <@1>" };
  assert.equal(
    renderSettled(letter, { kind: "handled" }).content,
    "**\\*me\\***\n> see https://a.test/b_c \\`\\`\\`\n> \\-# ✓ Read by pi \\<@1>\n-# ✓ Handled by an extension",
  );
});
