/** The first message of a new thread, and of a session that was evicted. */
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { differenceRow, interleave } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { type Product, startBot, startTiller, TILLER } from "../products.ts";
import { answerTo, type Harness } from "../harness.ts";
import { timeTurn, type Timing } from "./latency.ts";

const ENTRIES = 1_000;
const IDLE_MS = 100;
/** Long enough for the worker to load and warm up its next spare process. */
const SPARE_MS = 2_000;

export const newThread: Measure = async (harness, scaled) => {
  const first =
    (product: Product) =>
    async (index: number): Promise<Timing> => {
      const { server, name } = product;
      const [thread, text] = [server.newThread(), `${name} ${index}`];
      const timing = await timeTurn(harness, product, text, () => server.command(thread, "pi", text));
      if (name === TILLER) await pause(SPARE_MS);
      return timing;
    };
  const products = [await startTiller(harness), await startBot(harness), await startBot(harness, "full")];
  const contenders = Object.fromEntries(products.map((product) => [product.name, first(product)]));
  const series = await interleave(contenders, { warmUp: scaled(4), rounds: scaled(30) });
  return [differenceRow("First message of a new thread", series("toModel"), { p50: 25 })];
};

export const evicted: Measure = async (harness, scaled) => {
  const history = longHistory(harness);
  const bots = [await startBot(harness), await startBot(harness, "full")];
  const tiller = await startTiller(harness, { pool: { idleMs: IDLE_MS, size: 100 } });
  const evictions = [[tiller, () => pause(SPARE_MS)] as const, ...bots.map((bot) => [bot, () => bot.evict()] as const)];
  const contenders: Record<string, (index: number) => Promise<Timing>> = {};
  for (const [product, evict] of evictions) {
    const { server, name, sessions } = product;
    const thread = server.newThread();
    copyFileSync(history, join(sessions, `${thread.id}-0.jsonl`));
    contenders[name] = async (index) => {
      const text = `${name} ${index}`;
      const timing = await timeTurn(harness, product, text, () => server.command(thread, "pi", text));
      await evict();
      return timing;
    };
  }
  const series = await interleave(contenders, { warmUp: scaled(4), rounds: scaled(30) });
  return [differenceRow("First message of an evicted session of 1,000 entries", series("toModel"), { p50: 25 })];
};

function longHistory({ folder, root }: Harness): string {
  const path = join(root, "history.jsonl");
  const file = SessionManager.open(path, root, folder);
  const tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...tokens, input: 100, totalTokens: 100, cost: { ...tokens, total: 0 } };
  const model = {
    api: "openai-completions",
    provider: "scripted",
    model: "scripted",
    stopReason: "stop",
    usage,
  } as const;
  for (let turn = 0; turn < ENTRIES / 2; turn++) {
    const [text, timestamp] = [`earlier message ${turn} `.repeat(10), Date.now()];
    file.appendMessage({ role: "user", content: [{ type: "text", text }], timestamp });
    file.appendMessage({ role: "assistant", content: [{ type: "text", text: answerTo(text) }], timestamp, ...model });
  }
  return path;
}
