import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_SANDBOX } from "../support/sandbox.ts";
import { runChaos } from "./chaos.ts";

test(
  "a short chaos run loses, duplicates and reorders nothing, while threads move and start children",
  NEEDS_SANDBOX,
  async () => {
    const result = await runChaos({ messages: 300, threads: 5, faultEvery: 30, seed: 1 });
    const { lost, doubled, reordered, refusedByDiscord, read, withdrawn, failedVisibly } = result;
    assert.deepEqual(
      { lost, doubled, reordered, refusedByDiscord },
      { lost: 0, doubled: 0, reordered: 0, refusedByDiscord: [] },
    );
    assert.equal(read + withdrawn + failedVisibly, 300);
    assert.ok(failedVisibly <= 15);
    assert.equal(result.editsAndDeletions.missed, 0);
    assert.ok(result.sandboxedCommands > 0);
    assert.deepEqual([result.unsandboxedCommands, result.changedInProjectFolder], [0, 0]);
    assert.deepEqual([result.moves.faults, result.children.faults], [[], []]);
    assert.ok(result.moves.moved > 0 && result.children.done > 0, JSON.stringify(result));
    for (const fault of [
      "workerKills",
      "sessionKills",
      "sessionFreezes",
      "edgeRestarts",
      "socketCuts",
      "lostSessions",
      "discordFailures",
      "edits",
      "deletions",
    ])
      assert.ok(result[fault] > 0, fault);
  },
);
