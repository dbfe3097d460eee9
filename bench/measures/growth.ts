/** Whether the edge's share of a turn grows with a thread's history, or with the number of idle threads. */
import { setTimeout as pause } from "node:timers/promises";
import type { Channel } from "../../src/playground/discord/world.ts";
import { interleave, ratioRow, round, type Row } from "../figures.ts";
import { startInstantWorker } from "../instant-worker.ts";
import type { Measure } from "../measure.ts";
import { startEdge } from "../products.ts";
import { runConcurrently, type Server } from "../harness.ts";
import { readMeter } from "./cost.ts";

/** workerd evicts an idle object after ten seconds. */
const SETTLE_MS = 15_000;

type Contenders = Record<string, (index: number) => Promise<{ time: number }>>;

function turnsIn(server: Server, thread: Channel): Contenders[string] {
  return async (index) => {
    const startedAt = performance.now();
    await server.turn(thread, `${thread.id} timed ${index}`);
    const time = performance.now() - startedAt;
    await server.quiet();
    return { time };
  };
}

export const longThread: Measure = async (harness, scaled) => {
  const edge = await startEdge(harness, { gateway: "off" });
  const { server } = edge;
  startInstantWorker(harness, edge);
  const contenders: Contenders = {};
  for (const count of [scaled(10_000), scaled(1_000)]) {
    const thread = server.newThread();
    await runConcurrently(count, 1, (index) => server.turn(thread, `${thread.id} ${index}`));
    contenders[`after ${count.toLocaleString("en")}`] = turnsIn(server, thread);
  }
  const series = await interleave(contenders, { warmUp: scaled(20), rounds: scaled(200) });
  return [ratioRow("The edge's share of a turn, by earlier messages", series("time"), 1.2)];
};

export const restingThreads: Measure = async (harness, scaled) => {
  const contenders: Contenders = {};
  for (const count of [scaled(10_000), scaled(1_000)]) {
    const edge = await startEdge(harness);
    const { server } = edge;
    const detach = startInstantWorker(harness, edge);
    await runConcurrently(count, 4, async () => {
      const thread = server.newThread();
      await server.turn(thread, thread.id);
      detach(thread.id);
    });
    contenders[`beside ${count.toLocaleString("en")}`] = turnsIn(server, server.newThread());
  }
  await pause(SETTLE_MS);
  const series = await interleave(contenders, { warmUp: scaled(100), rounds: scaled(300) });
  return [ratioRow("The edge's share of a turn, by idle threads", series("time"), 1.2)];
};

export const threadList: Measure = async (harness, scaled) => {
  const edge = await startEdge(harness, { entry: "metered", gateway: "off" });
  const { server, url } = edge;
  const detach = startInstantWorker(harness, edge);
  const rows: Row[] = [];
  let existing = 0;
  for (const [count, limitMs] of [
    [scaled(1_000), 1_000],
    [scaled(10_000), 2_000],
  ] as const) {
    await runConcurrently(count - existing, 4, async () => {
      const thread = server.newThread();
      await server.turn(thread, thread.id);
      detach(thread.id);
    });
    existing = count;
    await pause(SETTLE_MS);
    await readMeter(url, "DELETE");
    const times: number[] = [];
    while (times.length < scaled(3)) {
      // The Hub is evicted meanwhile, so each sample reads the whole index.
      await pause(SETTLE_MS);
      const startedAt = performance.now();
      times.push((await server.command(server.discord.world.general, "threads")) - startedAt);
    }
    const [woken, slowest] = [(await readMeter(url)).usages.Thread.requests, Math.max(...times)];
    rows.push({
      measure: `/threads with ${count.toLocaleString("en")} threads and a cold Hub`,
      result: `${round(slowest, 0)} ms at most, ${woken} threads woken`,
      goal: { text: `${limitMs / 1000} s, none`, isMet: slowest <= limitMs && woken === 0 },
      data: { times },
    });
  }
  return rows;
};
