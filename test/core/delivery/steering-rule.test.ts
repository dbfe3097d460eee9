import assert from "node:assert/strict";
import { test } from "node:test";
import { nextSubmission, STALE_AFTER_MS } from "../../../src/edge/conversation/next-submission.ts";
import { loadThreadRecord } from "../../../src/edge/conversation/thread.ts";
import { Ledger } from "../../../src/edge/runtime/ledger.ts";
import { buildPromptOptions, isSessionBusy, planSubmission } from "../../../src/protocol/steering.ts";
import { selectEvictions } from "../../../src/worker/supervisor/eviction.ts";
import { threadHooks } from "../../support/edge-features.ts";

test("busy is the session's flag, whatever the agent's says", () => {
  for (const wide of [true, false]) {
    assert.equal(isSessionBusy({ isStreaming: wide, agent: { state: { isStreaming: !wide } } }), wide);
  }
});

test("a busy session is steered, an idle one gets no option, and images pass either way", () => {
  const images = [{ type: "image", data: "AA==", mimeType: "image/png" }];
  assert.deepEqual(buildPromptOptions(true), { streamingBehavior: "steer" });
  assert.equal(buildPromptOptions(false), undefined);
  assert.equal(buildPromptOptions(false, []), undefined);
  assert.deepEqual(buildPromptOptions(true, images), { streamingBehavior: "steer", images });
  assert.deepEqual(buildPromptOptions(false, images), { images });
});

test("one reading of the flag gives both the option and the branch", () => {
  let readings = 0;
  const flickering = {
    get isStreaming() {
      return readings++ === 0;
    },
  };
  assert.deepEqual(planSubmission(flickering), { branch: "steer", options: { streamingBehavior: "steer" } });
  assert.equal(readings, 1);
});

const ready = { socket: { epoch: 1, phase: "ready", since: 0 } };
const running = { ...ready, run: { id: 1, startedAt: 0, hasRead: true, shownStatus: "" } };
const waiting = (id, more) => ({
  id,
  kind: "prompt",
  author: { id: "1" },
  storedAt: 0,
  state: { kind: "waiting" },
  ...more,
});
const submitted = (taken) => waiting("earlier", { state: { kind: "submitted", taken } });

for (const [name, row, unread, expected] of [
  ["starts an idle session", ready, [waiting("a"), waiting("b")], "start a"],
  ["steers a run", running, [waiting("a")], "steer a"],
  ["steers after a taken submission, before any run is reported", ready, [submitted(true), waiting("a")], "steer a"],
  ["holds while a submission is unanswered", running, [submitted(false), waiting("a")], "hold"],
  ["holds while the machine is away", {}, [waiting("a")], "hold"],
  ["holds during compaction", { ...ready, compacting: true }, [waiting("a")], "hold"],
  ["holds until a stop is answered", { ...ready, stop: { requestNumber: 1, kind: "stop" } }, [waiting("a")], "hold"],
  ["lets a steer pass a queued message", running, [waiting("a", { kind: "queued" }), waiting("b")], "steer b"],
  ["starts a queued message when the run is over", ready, [waiting("a", { kind: "queued" }), waiting("b")], "start a"],
  ["asks about a message that waited over a day", ready, [waiting("a", { storedAt: -STALE_AFTER_MS - 1 })], "stale a"],
  ["submits a job as it does a prompt", ready, [waiting("a", { job: { kind: "diff" } })], "start a"],
]) {
  test(`the Thread ${name}`, () => {
    const { kind, message } = nextSubmission(
      {
        ...loadThreadRecord(new Ledger({ read: () => row, readAll: () => [] }), {
          ...threadHooks,
          findAwaited: () => null,
        }),
        now: 0,
        loadedAt: 0,
        accessOf: () => true,
      },
      unread,
    );
    assert.equal(`${kind} ${message?.id ?? ""}`.trim(), expected);
  });
}

test("eviction takes the long idle, and the longest resting of a full pool, but never the busy", () => {
  const pool = new Map([
    ["busy", { canEvict: false, lastUsed: 0 }],
    ["recent", { canEvict: true, lastUsed: 90_000 }],
    ["older", { canEvict: true, lastUsed: 80_000 }],
    ["idle", { canEvict: true, lastUsed: 0 }],
  ]);
  assert.deepEqual(selectEvictions(pool, { idleMs: 60_000, size: 4 }, 100_000), ["idle"]);
  assert.deepEqual(selectEvictions(pool, { idleMs: 60_000, size: 2 }, 100_000), ["idle", "older"]);
});
