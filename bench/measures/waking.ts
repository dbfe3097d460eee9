/** The first message of a session that was evicted. */
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { interleave, ratioRow } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { startBot, startTiller } from "../products.ts";
import { writeSession } from "../fixtures.ts";
import { timeTurn, type Timing } from "./latency.ts";

const ENTRIES = 1_000;
const IDLE_MS = 100;
/** Long enough for the worker to load its next spare process. */
export const SPARE_MS = 2_000;

export const evicted: Measure = async (harness, scaled) => {
  const bots = [await startBot(harness, "full"), await startBot(harness)];
  const tiller = await startTiller(harness, { pool: { idleMs: IDLE_MS, size: 100 } });
  const evictions = [[tiller, () => pause(SPARE_MS)] as const, ...bots.map((bot) => [bot, () => bot.evict()] as const)];
  const contenders: Record<string, (index: number) => Promise<Timing>> = {};
  for (const [product, evict] of evictions) {
    const { server, name, sessions } = product;
    const thread = server.newThread();
    writeSession(join(sessions, `${thread.id}-0.jsonl`), harness.folder, ENTRIES / 2, (turn) =>
      `earlier message ${turn} `.repeat(10),
    );
    contenders[name] = async (index) => {
      const text = `${name} ${index}`;
      const timing = await timeTurn(harness, product, text, () => server.command(thread, "pi", text));
      await evict();
      return timing;
    };
  }
  const series = await interleave(contenders, { warmUp: scaled(4), rounds: scaled(30) });
  return [ratioRow("First message of an evicted session of 1,000 entries", series("toModel"), 2.5)];
};
