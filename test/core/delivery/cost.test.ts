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

async function startMetered(gateway) {
  const stops = [];
  after(async () => {
    for (const stop of stops.toReversed()) await stop();
  });
  const harness = await startHarness((stop) => stops.push(stop));
  scriptTenTools(harness, 0);
  return startTiller(harness, { ...IN_PLACE, entry: "metered", gateway });
}

const countRuns = (thread) => thread?.messages.filter(({ content }) => content.startsWith("**Done**")).length ?? 0;

test("a turn with ten tools stays within its budget of requests and rows, and leaves the thread with no alarm", async () => {
  const { server, url } = await startMetered("off");
  const thread = server.newThread();
  for (const [turn, most] of [
    { requests: 13, rows: 27 },
    { requests: 8, rows: 17 },
  ].entries()) {
    await readMeter(url, "DELETE");
    await server.turn(thread, `turn ${turn}`);
    await eventually(() => countRuns(thread) > turn);
    const reading = await eventually(() => readMeter(url).then((now) => now.activeObjects === 0 && now));
    const { requests, previews, alarms, rowsWritten } = objectsTotal(reading);
    const counts = JSON.stringify(reading.usages);
    assert.ok(requests > 0 && requests - previews - alarms <= most.requests, counts);
    // An alarm that fires is set again, which is a row.
    assert.ok(rowsWritten > 0 && rowsWritten - alarms <= most.rows, counts);
    assert.equal(reading.usages.Worker.requests, turn === 0 ? 2 : 1);
    // A warm turn only tells the Hub that it has begun and ended, for `/threads`.
    assert.equal(reading.usages.Hub.requests === 2, turn > 0, counts);
  }
});

test("a mention's first turn stays within its budget, and the Gateway writes only its arrival and its delivery", async () => {
  const { server, url } = await startMetered("on");
  const { world } = server.discord;
  const mention = async (text) => {
    await readMeter(url, "DELETE");
    const { id } = server.write(world.general, `<@${world.bot.id}> ${text}`);
    await eventually(() => countRuns(world.channels.get(id)) === 1);
    // The Gateway always has an alarm set.
    return eventually(() => readMeter(url).then((now) => now.activeObjects === 1 && now));
  };
  // The first can overlap with the start of the Gateway and the worker.
  await mention("one");
  const reading = await mention("two");
  const { requests, previews, alarms } = objectsTotal(reading);
  const { Thread, Hub, Gateway } = reading.usages;
  const counts = JSON.stringify(reading.usages);
  assert.ok(requests - previews - alarms <= 13, counts);
  assert.deepEqual([Hub.requests, Hub.rowsWritten], [4, 3], counts);
  // A timer can move the alarm once, just before it would have fired.
  assert.ok(Gateway.requests === Gateway.alarms && Gateway.rowsWritten - Gateway.alarms <= 3, counts);
  // The Thread's alarms show that the message waits, with a reaction and then with a notice.
  assert.ok(Thread.rowsWritten - 3 * Thread.alarms <= 21, counts);
});
