// The benchmark's counts that do not depend on the clock.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { objectsTotal, readMeter, scriptTenTools } from "../../../bench/measures/cost.ts";
import { IN_PLACE, startTiller } from "../../../bench/products.ts";
import { startHarness } from "../../../bench/harness.ts";
import { buildEdge } from "../../../src/cli/edge-bundle.ts";
import { eventually } from "../../support/basics.ts";

test("the edge's bundle is within the free plan's 3 MB, compressed", async () => {
  assert.ok(gzipSync((await buildEdge()).script).length <= 3_000_000);
});

test("a turn with ten tools stays within its budget of requests and rows, and leaves the thread with no alarm", async () => {
  const stops = [];
  after(async () => {
    for (const stop of stops.toReversed()) await stop();
  });
  const harness = await startHarness((stop) => stops.push(stop));
  scriptTenTools(harness, 0);
  const { server, url } = await startTiller(harness, { ...IN_PLACE, entry: "metered", gateway: "off" });
  const thread = server.newThread();
  for (const [turn, most] of [
    { requests: 17, rows: 31 },
    { requests: 10, rows: 20 },
  ].entries()) {
    await readMeter(url, "DELETE");
    await server.turn(thread, `turn ${turn}`);
    await eventually(() => thread.messages.filter(({ content }) => content.startsWith("**Done**")).length > turn);
    const reading = await eventually(() => readMeter(url).then((now) => now.activeObjects === 0 && now));
    const { requests, previews, rowsWritten } = objectsTotal(reading);
    const counts = JSON.stringify(reading.usages);
    assert.ok(requests > 0 && requests - previews <= most.requests, counts);
    assert.ok(rowsWritten > 0 && rowsWritten <= most.rows, counts);
    assert.equal(reading.usages.Worker.requests, turn === 0 ? 2 : 1);
    // A warm turn only tells the Hub that it has begun and ended, for `/threads`.
    assert.equal(reading.usages.Hub.requests === 2, turn > 0, counts);
  }
});
