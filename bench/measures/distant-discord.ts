/** What a person waits for when each call to Discord takes a realistic time. */
import { setTimeout as pause } from "node:timers/promises";
import type { Channel, Message } from "../../src/playground/discord/world.ts";
import { differenceRow, interleave, round, type Row, type Summary } from "../figures.ts";
import { answerTo, type Harness } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { type Product, startBot, startTiller, TILLER } from "../products.ts";
import { timeTurn, type Timing } from "./latency.ts";
import { SPARE_MS } from "./waking.ts";

const LATENCY_MS = 100;
/** The slower model answers after this long, by when the progress message has been posted. */
const MODEL_MS = 500;
/** The model streams for this long, so that there is something to preview. */
const STREAM_MS = 1_000;
const DRAFT = "Thinking it over. ";

function mention({ server }: Product, text: string): Message {
  const { world } = server.discord;
  return server.write(world.general, `<@${world.bot.id}> ${text}`);
}

export const newThread: Measure = async (harness, scaled) => {
  const instant = harness.script;
  const contenders: Record<string, (index: number) => Promise<Timing & Record<"toAnswer" | "toLateAnswer", number>>> =
    {};
  for (const product of [await startTiller(harness), await startBot(harness), await startBot(harness, "full")]) {
    product.server.latencyMs = LATENCY_MS;
    contenders[product.name] = async (index) => {
      const turn = async (text: string): Promise<Timing> => {
        const timing = await timeTurn(harness, product, text, () => mention(product, text));
        if (product.name === TILLER) await pause(SPARE_MS);
        return timing;
      };
      harness.script = instant;
      const timing = await turn(`${product.name} ${index}`);
      harness.script = (request) => pause(MODEL_MS).then(() => instant(request));
      const late = await turn(`${product.name} late ${index}`);
      return { ...timing, toAnswer: timing.toModel + timing.toPost, toLateAnswer: late.toModel + late.toPost };
    };
  }
  const series = await interleave(contenders, { warmUp: scaled(4), rounds: scaled(30) });
  const what = `New thread, Discord ${LATENCY_MS} ms away`;
  return [
    differenceRow(`${what}, to the model's request`, series("toModel"), { p50: 0 }),
    differenceRow(`${what}, to the answer`, series("toAnswer"), { p50: 0 }),
    differenceRow(`${what}, to the answer of a ${MODEL_MS} ms model`, series("toLateAnswer"), { p50: 0 }),
  ];
};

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
