import assert from "node:assert/strict";
import { test } from "node:test";
import { scheduleNotes } from "../../../src/features/schedules/worker/index.ts";
import { replayOf, withoutContent } from "../../../src/worker/supervisor/session-progress.ts";
import { supervisorFeatures } from "../../support/features.ts";

const { entryReaders } = supervisorFeatures;

const ENTRIES = {
  user: () => ({ type: "message", message: { role: "user", content: "hello" } }),
  add: (askedAt) => ({
    type: "custom",
    customType: "tiller-schedule",
    data: { when: "in 1h", zone: "UTC", askedAt, prompt: "check" },
  }),
  cancel: (askedAt) => ({ type: "custom", customType: "tiller-schedule-cancelled", data: askedAt }),
  anchor: () => ({ type: "custom", customType: "tiller-anchor" }),
  done: () => ({ type: "custom", customType: "tiller-restored", data: "job" }),
};

/** "add:1" schedules at the time 1. "done<2" is a child of the entry at index 2, and any other follows the one before it. */
function sessionOf(text) {
  return text.split(" ").map((word, index) => {
    const [, name, askedAt, parent = index - 1] = /^(\w+)(?::(\d))?(?:<(\d+))?$/.exec(word);
    return { ...ENTRIES[name](Number(askedAt)), id: String(index), parentId: index === 0 ? null : String(parent) };
  });
}

test("the last entry's changes to schedules are found when the session file is replayed after a crash", () => {
  for (const [text, expected] of [
    ["user add:1 cancel:1", "1 cancel"],
    ["user add:1 user add:2 add:3 anchor done<1", "3 undone, 2 undone"],
    ["user user add:1 anchor done<0 anchor done<3", "1 restored"],
    ["user add:1 user cancel:1 anchor done<1", "1 restored"],
    ["user add:1 user cancel:1 anchor done<1 anchor done<4", "1 undone"],
    ["user user add:1 user cancel:1 anchor done<0", "1 undone"],
    ["user user add:1 anchor done<0 done", undefined],
    ["user add:1 user anchor done<1", undefined],
  ]) {
    const entries = sessionOf(text).map((entry, index, { length }) =>
      index < length - 1 ? withoutContent(entry, entryReaders) : entry,
    );
    const [event] = replayOf(entries, [entries.length - 1, 0], entryReaders).events;
    assert.equal(event?.data.changes.map(({ askedAt, how }) => `${askedAt} ${how}`).join(", "), expected, text);
  }
});

test("an undo names only the schedules that it changes, and a redo those that it cannot bring back", () => {
  const one = (state, nextAt) => [{ number: 7, askedAt: 1, state, when: "", nextAt, prompt: "check" }];
  for (const [how, schedules, expected] of [
    ["undone", one("active", 9), "This cancels schedule 7 (check)."],
    ["undone", one("proposed", null), "This cancels schedule 7 (check)."],
    ["undone", one("ended", null), undefined],
    ["undone", [], undefined],
    ["restored", one("withdrawn", 9), "This brings back schedule 7 (check)."],
    ["restored", one("withdrawn", null), "This cannot bring back schedule 7 (check): the time has passed."],
    ["restored", [], "This cannot bring back a schedule of pi's that was removed."],
  ])
    assert.equal(scheduleNotes([{ askedAt: 1, how }], schedules)[0], expected);
});
