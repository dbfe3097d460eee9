/** How long a message to a warm session takes to reach the model, beside the in-process bot. */
import type { Channel } from "../../src/playground/discord/world.ts";
import { differenceRow, interleave } from "../figures.ts";
import { createRepository } from "../fixtures.ts";
import { type Harness, SPARE_MS } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { type Product, startBot, startTiller } from "../products.ts";

/** Turns are spread over this many threads, so that no history grows long. By default, as many keep their process. */
const THREADS = 4;
/** What a turn does after its answer ends in this time, as it would while a person reads. */
const REST_MS = 100;

/** The time from `send` to the model's request. It resolves when the turn is over. */
export async function timeToModel(
  harness: Harness,
  { server }: Product,
  text: string,
  send: () => unknown,
): Promise<number> {
  const [asked, answered] = [harness.asked(text), server.answered(text)];
  const sentAt = performance.now();
  const [askedAt] = await Promise.all([asked, answered, send()]);
  await server.quiet(REST_MS);
  return askedAt - sentAt;
}

async function warmThreads({ server }: Product): Promise<(index: number) => Channel> {
  const threads = Array.from({ length: THREADS }, () => server.newThread());
  for (const thread of threads) await server.turn(thread, `opening ${thread.id}`);
  await server.quiet(SPARE_MS);
  // Each thread gets ten turns in a row, so that its object does not hibernate between its turns.
  return (index) => threads[Math.floor(index / 10) % THREADS] ?? server.newThread();
}

export const warm: Measure = async (harness, scaled) => {
  createRepository(harness.folder, scaled(10_000));
  const contenders: Record<string, (index: number) => Promise<Record<"command" | "plain", number>>> = {};
  for (const product of [await startTiller(harness), await startBot(harness)]) {
    const thread = await warmThreads(product);
    const { server, name } = product;
    contenders[name] = async (index) => {
      const [slash, plain] = [`${name} command ${index}`, `${name} message ${index}`];
      return {
        command: await timeToModel(harness, product, slash, () => server.command(thread(index), "pi", slash)),
        plain: await timeToModel(harness, product, plain, () => server.write(thread(index), plain)),
      };
    };
  }
  const series = await interleave(contenders, { warmUp: scaled(40), rounds: scaled(100) });
  return [
    differenceRow("A warm plain message, to the model's request", series("plain"), 10),
    differenceRow("The same with `/pi`", series("command"), 10),
  ];
};
