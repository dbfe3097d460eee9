import assert from "node:assert/strict";
import { test } from "node:test";
import { runChaos } from "./chaos.ts";

test("a short chaos run loses, doubles and reorders nothing", async () => {
  const result = await runChaos({ messages: 300, threads: 5, faultEvery: 40, seed: 1 });
  const { lost, doubled, reordered, refusedByDiscord, read, failedAndTold } = result;
  assert.deepEqual(
    { lost, doubled, reordered, refusedByDiscord },
    { lost: 0, doubled: 0, reordered: 0, refusedByDiscord: [] },
  );
  assert.equal(read + failedAndTold, 300);
  for (const fault of ["workerKills", "edgeRestarts", "socketCuts", "discordFailures"])
    assert.ok(result[fault] > 0, fault);
});
