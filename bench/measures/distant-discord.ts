/** What a person waits for when each call to Discord takes a realistic time. */
import { setTimeout as pause } from "node:timers/promises";
import type { Channel, Message } from "../../src/playground/discord/world.ts";
import { interleave, round, type Row, type Summary } from "../figures.ts";
import { answerTo, type Harness } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { type Product, startTiller } from "../products.ts";
import { SPARE_MS } from "./waking.ts";

const LATENCY_MS = 100;
/** The model streams for this long, so that there is something to preview. */
const STREAM_MS = 1_000;
const DRAFT = "Thinking it over. ";

function mention({ server }: Product, text: string): Message {
  const { world } = server.discord;
  return server.write(world.general, `<@${world.bot.id}> ${text}`);
}

type Felt = Record<"receipt" | "preview" | "answer", number>;

/** The time to the answer leaves out the model's own time. */
async function timeStreamedTurn(
  harness: Harness,
  product: Product,
  thread: Channel | null,
  text: string,
): Promise<Felt> {
  const { server } = product;
  let streamMs = NaN;
  async function* stream(): AsyncIterable<string> {
    const startedAt = performance.now();
    yield DRAFT;
    await pause(STREAM_MS);
    streamMs = performance.now() - startedAt;
    yield answerTo(text);
  }
  harness.script = () => ({ text: stream() });
  const sentAt = performance.now();
  const message = thread ? server.write(thread, text) : mention(product, text);
  // A new thread gets the id of the message that it starts from.
  const posts = (): Message[] => (thread ?? server.discord.world.channels.get(message.id))?.messages ?? [];
  const [receipt, preview, answer] = await Promise.all([
    server.shows(() => message.reactions.size > 0),
    server.shows(() => posts().some(({ id, content }) => id > message.id && content.includes(DRAFT.trim()))),
    server.posted(DRAFT + answerTo(text)),
  ]);
  // This also lets the interval between two previews pass.
  await pause(SPARE_MS);
  return { receipt: receipt - sentAt, preview: preview - sentAt, answer: answer - sentAt - streamMs };
}

export const feltTimes: Measure = async (harness, scaled) => {
  const tiller = await startTiller(harness);
  const thread = tiller.server.newThread();
  await tiller.server.turn(thread, "opening");
  await pause(SPARE_MS);
  tiller.server.latencyMs = LATENCY_MS;
  const series = await interleave(
    {
      "warm thread": (index) => timeStreamedTurn(harness, tiller, thread, `warm ${index}`),
      "new thread": (index) => timeStreamedTurn(harness, tiller, null, `new ${index}`),
    },
    { warmUp: 2, rounds: scaled(15) },
  );
  const row = (what: string, times: Record<string, Summary>): Row => ({
    measure: `Discord ${LATENCY_MS} ms away, a plain message to ${what}`,
    result: Object.entries(times)
      .map(([name, { p50 }]) => `${round(p50.value, 0)} ms in a ${name}`)
      .join(", "),
    goal: null,
    series: times,
  });
  return [
    row("its receipt", series("receipt")),
    row("the first preview", series("preview")),
    row("the answer", series("answer")),
  ];
};
