/** Many open threads, and many of them running at once, under Discord's real rate limits. */
import { setTimeout as pause } from "node:timers/promises";
import { REAL_LIMITS } from "../../src/playground/discord/rate-limits.ts";
import { round, summarize } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { startTiller } from "../products.ts";
import { answerTo, runConcurrently } from "../harness.ts";
import { peakDuring } from "./memory.ts";

const TOOLS = 5;
const WORDS = 40;
const WORD_MS = 250;
/** An answer that takes longer than this to appear counts as starved. */
const STARVED_MS = 10_000;

export const load: Measure = async (harness, scaled) => {
  const { server, worker } = await startTiller(harness, { limits: REAL_LIMITS });
  const { world, buckets } = server.discord;
  const threads = Array.from({ length: scaled(1_000) }, () => server.newThread());
  const running = threads.slice(0, scaled(50));
  const opening = runConcurrently(threads.length, 3, (index) =>
    server.turn(threads[index] ?? server.newThread(), `opening ${index}`),
  );
  const openingPeak = await peakDuring(worker, opening);

  // Each run is five tools of a second, then ten seconds of streaming. All begin together, and so end together.
  const endedAt = new Map<string, number>();
  async function* stream(prompt: string): AsyncIterable<string> {
    for (let word = 0; word < WORDS; word++) yield await pause(WORD_MS, `${word} `);
    yield answerTo(prompt);
    endedAt.set(prompt, performance.now());
  }
  harness.script = ({ messages }) => {
    const start = messages.findLastIndex(({ role }) => role === "user");
    const isDone = messages.slice(start).filter(({ role }) => role === "tool").length === TOOLS;
    return isDone
      ? { text: stream(messages[start]?.text ?? "") }
      : { tools: [{ name: "bash", args: { command: "sleep 1" } }] };
  };

  const lead = Array.from({ length: WORDS }, (_, word) => `${word} `).join("");
  const previews = new Map(running.map(({ id }) => [id, 0]));
  const awaited = new Map<string, string>();
  let passed = 0;
  world.on("event", (event) => {
    if (event.name !== "MESSAGE_UPDATE" || !event.message.content.startsWith("**Working**")) return;
    const { channelId } = event.message;
    previews.set(channelId, (previews.get(channelId) ?? 0) + 1);
    // A preview that was already in flight when the answer ended does not count as overtaking it.
    if (performance.now() - (endedAt.get(awaited.get(channelId) ?? "") ?? Infinity) > 1_000) passed++;
  });

  const delays: number[] = [];
  const runs = running.map(async (thread) => {
    for (let run = 0; run < 3; run++) {
      const prompt = `${thread.id} run ${run}`;
      awaited.set(thread.id, prompt);
      server.write(thread, prompt);
      delays.push((await server.posted(lead + answerTo(prompt))) - (endedAt.get(prompt) ?? NaN));
      awaited.delete(thread.id);
    }
  });
  const peak = Math.max(openingPeak, await peakDuring(worker, Promise.all(runs)));
  await server.quiet(2_000);

  const [slowest, fewest] = [Math.max(...delays), Math.min(...running.map(({ id }) => previews.get(id) ?? 0))];
  const what = `${threads.length.toLocaleString("en")} open threads, ${running.length} running`;
  const delay = summarize(delays);
  return [
    { measure: `${what}: worker's peak memory`, result: `${peak} MB`, goal: { text: "500 MB", isMet: peak < 500 } },
    { measure: `${what}: 429s`, result: `${buckets.refused}`, goal: { text: "0", isMet: buckets.refused === 0 } },
    {
      measure: `${what}: previews that passed a result`,
      result: `${passed}`,
      goal: { text: "0", isMet: passed === 0 },
    },
    {
      measure: `${what}: last token to answer posted`,
      result: `${round(delay.p50.value, 0)} ms p50, ${round(slowest, 0)} ms at most; every thread had ${fewest} previews or more`,
      goal: { text: `none starved: ${STARVED_MS / 1000} s, and a preview`, isMet: slowest <= STARVED_MS && fewest > 0 },
      data: delay,
    },
  ];
};
