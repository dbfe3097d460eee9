/** The latencies that a user notices, compared with a minimal edge (the floor) and with the in-process bot. */
import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import type { Channel } from "../../src/playground/discord/world.ts";
import { differenceRow, interleave, ratioRow, round, summarize } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { type Product, startBot, startTiller, TILLER } from "../products.ts";
import { answerTo, type Harness } from "../harness.ts";

/** Turns are spread over this many threads, so that no history grows long. */
const THREADS = 25;
const ALL_WARM = { maxWarm: THREADS };
/** The slow model's delay, which is long enough for the progress message to be posted before the answer exists. */
const MODEL_DELAY_MS = 50;

export type Timing = Record<"toModel" | "toPost", number>;

/** The model answers at once, so its request and its last token are one moment. */
export async function timeTurn(
  harness: Harness,
  { server }: Product,
  text: string,
  send: () => unknown,
): Promise<Timing> {
  const [asked, answered] = [harness.asked(text), server.answered(text)];
  const sentAt = performance.now();
  const [askedAt, postedAt] = await Promise.all([asked, answered, send()]);
  await server.quiet();
  return { toModel: askedAt - sentAt, toPost: postedAt - askedAt };
}

/** From the last token to the post, with a model that is not instant. */
async function timeWithSlowModel(
  harness: Harness,
  { server }: Product,
  text: string,
  send: () => unknown,
): Promise<number> {
  const { script } = harness;
  let endedAt = NaN;
  async function* late(): AsyncIterable<string> {
    await pause(MODEL_DELAY_MS);
    endedAt = performance.now();
    yield answerTo(text);
  }
  harness.script = () => ({ text: late() });
  const [postedAt] = await Promise.all([server.answered(text), send()]);
  harness.script = script;
  await server.quiet();
  return postedAt - endedAt;
}

async function warmThreads({ server }: Product): Promise<(index: number) => Channel> {
  const threads = Array.from({ length: THREADS }, () => server.newThread());
  for (const thread of threads) await server.turn(thread, `opening ${thread.id}`);
  await server.quiet();
  // Each thread gets ten turns in a row, so that its object does not hibernate between its turns.
  return (index) => threads[Math.floor(index / 10) % THREADS] ?? server.newThread();
}

export const firstAnswer: Measure = async (harness, scaled) => {
  const tiller = await startTiller(harness, { entry: "floor", pool: ALL_WARM });
  const { server, url, worker } = tiller;
  const thread = await warmThreads(tiller);
  const through =
    (path: string, isWorkerHeld: boolean = false) =>
    async (index: number): Promise<{ time: number }> => {
      const { client, world } = server.discord;
      const text = `${path} ${isWorkerHeld} ${index}`;
      const answered = path === "/interactions" ? server.answered(text) : null;
      const interaction = client.command(world.owner, thread(index), "pi", { prompt: text });
      client.endpoint = url + path;
      if (isWorkerHeld && worker.pid) process.kill(worker.pid, "SIGSTOP");
      const sentAt = performance.now();
      await client.send(interaction);
      const time = performance.now() - sentAt;
      if (isWorkerHeld && worker.pid) process.kill(worker.pid, "SIGCONT");
      await answered;
      await server.quiet();
      return { time };
    };
  const contenders = {
    [TILLER]: through("/interactions"),
    floor: through("/floor"),
    "floor with one row": through("/floor/stored"),
    "and an alarm": through("/floor/alarm"),
    // pi starts on the message before the response reaches Discord, and competes for the same cores unless paused.
    "pi-tiller, pi held": through("/interactions", true),
  };
  const series = await interleave(contenders, { warmUp: scaled(100), rounds: scaled(500) });
  const sync = summarize(syncTimes(harness, scaled(500)));
  return [
    ratioRow("First answer to an interaction, stored", series("time"), 1.8),
    { measure: "One sync of this disk", result: `${round(sync.p50.value, 2)} ms p50`, goal: null, data: sync },
  ];
};

function syncTimes(harness: Harness, count: number): number[] {
  const file = openSync(join(harness.root, "sync"), "a");
  const times = Array.from({ length: count }, () => {
    const startedAt = performance.now();
    writeSync(file, Buffer.alloc(4_096));
    fdatasyncSync(file);
    return performance.now() - startedAt;
  });
  closeSync(file);
  return times;
}

export const warm: Measure = async (harness, scaled) => {
  const contenders: Record<string, (index: number) => Promise<Timing & Record<"plain" | "slowModel", number>>> = {};
  for (const product of [await startTiller(harness, { pool: ALL_WARM }), await startBot(harness)]) {
    const thread = await warmThreads(product);
    const { server, name } = product;
    contenders[name] = async (index) => {
      const [slash, plain, slow] = [`${name} command ${index}`, `${name} message ${index}`, `${name} slow ${index}`];
      const timing = await timeTurn(harness, product, slash, () => server.command(thread(index), "pi", slash));
      const { toModel } = await timeTurn(harness, product, plain, () => server.write(thread(index), plain));
      const slowModel = await timeWithSlowModel(harness, product, slow, () =>
        server.command(thread(index), "pi", slow),
      );
      return { ...timing, plain: toModel, slowModel };
    };
  }
  const series = await interleave(contenders, { warmUp: scaled(200), rounds: scaled(500) });
  return [
    differenceRow("/pi to the model's request, warm", series("toModel"), { p50: 5, p99: 30 }),
    differenceRow("Plain message to the model's request, warm", series("plain"), { p50: 5, p99: 30 }),
    differenceRow("Last token to answer posted", series("toPost"), { p50: 5 }),
    differenceRow(`Last token to answer posted, after a ${MODEL_DELAY_MS} ms model`, series("slowModel"), { p50: 5 }),
  ];
};
