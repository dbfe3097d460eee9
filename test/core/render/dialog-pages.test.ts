// A select's long options: what the worker may send, and how the pages show it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CONTENT_LIMIT } from "../../../src/edge/discord/render/body.ts";
import { renderDialog } from "../../../src/edge/discord/render/dialog.ts";
import { OPTIONS_LIMIT } from "../../../src/protocol/dialogs.ts";
import { encodeFrame, parseFrame, workerFrameSchema } from "../../../src/protocol/frames.ts";
import { prepareEvent } from "../../../src/worker/supervisor/outgoing.ts";
import { supervisorFeatures } from "../../support/features.ts";

/** The question as the edge receives it. */
function received(title, texts) {
  const question = { kind: "select", title, options: [...texts], details: [...texts] };
  const events = prepareEvent({ kind: "asked", dialog: 1, question }, supervisorFeatures);
  const frame = parseFrame(workerFrameSchema, encodeFrame({ type: "events", stream: "s", first: 1, events }));
  assert.ok(frame, "the edge refuses the frame");
  return frame.events[0].question;
}

function pagesOf(question) {
  const dialog = { id: "1", question, ping: "1".repeat(20), offlineMachine: "m".repeat(64), answer: null };
  const pages = [];
  do pages.push(renderDialog({ ...dialog, page: pages.length }));
  while (pages.at(-1).pageButtons?.some(({ action, isDisabled }) => action === "next" && !isDisabled));
  return pages;
}

test("the largest select fits a frame", () => {
  const worst = "\u0001".repeat(5_000);
  const question = received(worst, Array(OPTIONS_LIMIT).fill(worst));
  assert.equal(question.options.length, OPTIONS_LIMIT);
  assert.ok(question.details.length >= 25);
  assert.equal(received("Pick", Array(OPTIONS_LIMIT).fill("x".repeat(300))).details.length, OPTIONS_LIMIT);
});

test("a warning at the end of a long option is shown above the menu", () => {
  const long = `Reset the database ${"and so on ".repeat(12)}(this deletes *everything*)`;
  const [page, ...others] = pagesOf(received("Pick", ["Keep it", long]));
  assert.deepEqual(others, []);
  assert.match(page.content, /Pick\n\n\*\*\(2\)\*\* Reset the database .*\(this deletes \\\*everything\\\*\)\n/);
  assert.equal(page.menu.options[0].label, "Keep it");
  assert.match(page.menu.options[1].label, /^\(2\) Reset the database/);
});

test("every option is shown whole, within Discord's limits, and can be picked on the page where it ends", () => {
  for (const title of ["", "*".repeat(1_400)]) {
    for (const [filler, length] of [
      ["*", 1_990],
      ["word ", 1_990],
      ["😀", 800],
      ["word ", 150],
    ]) {
      const texts = Array.from(
        { length: length > 150 ? 3 : 30 },
        (_, index) => `${"".padEnd(length, filler)}END${index}.`,
      );
      const pages = pagesOf(received(title, texts));
      const picked = [];
      for (const { content, menu } of pages) {
        assert.ok(content.length <= CONTENT_LIMIT && content.isWellFormed());
        assert.ok((menu?.options.length ?? 0) <= 25);
        for (const { label, value } of menu?.options ?? []) {
          assert.ok(label.length <= 100 && content.includes(`END${value}.`));
          picked.push(Number(value));
        }
      }
      assert.deepEqual(picked, [...texts.keys()]);
      const count = (all) => all.join("").split(filler.trim()).length;
      if (filler !== "*") assert.equal(count(pages.map(({ content }) => content)), count(texts));
    }
  }
});
