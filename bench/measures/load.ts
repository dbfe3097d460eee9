/** Many open threads, and many of them running at once, under Discord's real rate limits. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { REAL_LIMITS } from "../../src/playground/discord/rate-limits.ts";
import { round, summarize } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { IN_PLACE, startTiller } from "../products.ts";
import { answerTo, runConcurrently } from "../harness.ts";
import { peakDuring } from "../process-memory.ts";

const TOOLS = 5;
const READING_EVERY_MS = 1_000;
const WORDS = 40;
const WORD_MS = 250;
/** An answer that takes longer than this to appear counts as starved. */
const STARVED_MS = 10_000;

export const load: Measure = async (harness, scaled) => {
  // A command prints this variable, which it has only if its session could read the user's settings.
  writeFileSync(join(harness.agentDir, "settings.json"), JSON.stringify({ shellCommandPrefix: "SETTINGS=read" }));
  const { server, worker } = await startTiller(harness, {
    ...IN_PLACE,
    limits: REAL_LIMITS,
    pool: { maxSessions: 50 },
  });
  const { world, buckets } = server.discord;
  // The edge looks up each new thread's first message in its channel, and one channel allows only one such call a second.
  const threads = Array.from({ length: scaled(1_000) }, () => server.newThread(world.addChannel("channel")));
  const running = threads.slice(0, scaled(50));
  const opening = runConcurrently(threads.length, 3, (index) =>
    server.turn(threads[index] ?? server.newThread(), `opening ${index}`),
  );
  const openingPeak = await peakDuring(worker, opening, READING_EVERY_MS);

  // Each run is five tools of a second, then ten seconds of streaming. All begin together, and so end together.
  const endedAt = new Map<string, number>();
  async function* stream(prompt: string): AsyncIterable<string> {
    for (let word = 0; word < WORDS; word++) yield await pause(WORD_MS, `${word} `);
    yield answerTo(prompt);
    endedAt.set(prompt, performance.now());
  }
  let withoutSettings = 0;
  harness.script = ({ messages }) => {
    if (messages.at(-1)?.role === "tool" && !messages.at(-1)?.text.startsWith("read")) withoutSettings++;
    const start = messages.findLastIndex(({ role }) => role === "user");
    const isDone = messages.slice(start).filter(({ role }) => role === "tool").length === TOOLS;
    return isDone
      ? { text: stream(messages[start]?.text ?? "") }
      : { tools: [{ name: "bash", args: { command: "sleep 1; echo $SETTINGS" } }] };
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
  const peakWhileRunning = (some: typeof threads, runs: number): Promise<number> => {
    const all = some.map(async (thread) => {
      for (let run = 0; run < runs; run++) {
        const prompt = `${thread.id} run ${run} of ${runs}`;
        awaited.set(thread.id, prompt);
        server.write(thread, prompt);
        delays.push((await server.posted(lead + answerTo(prompt))) - (endedAt.get(prompt) ?? NaN));
        awaited.delete(thread.id);
      }
    });
    return peakDuring(worker, Promise.all(all), READING_EVERY_MS);
  };
  const few = threads.slice(-scaled(10));
  const peakOfFew = Math.max(openingPeak, await peakWhileRunning(few, 1));
  const peak = await peakWhileRunning(running, 3);
  await server.quiet(2_000);

  const [slowest, fewest] = [Math.max(...delays), Math.min(...running.map(({ id }) => previews.get(id) ?? 0))];
  const open = `${threads.length.toLocaleString("en")} open threads`;
  const what = `${open}, ${running.length} running`;
  const delay = summarize(delays);
  return [
    {
      measure: `${open}, ${few.length} running: worker's peak memory`,
      result: `${peakOfFew} MB`,
      goal: { text: "1,000 MB", isMet: peakOfFew <= 1_000 },
    },
    {
      measure: `${what}: worker's peak memory`,
      result: `${peak} MB`,
      goal: { text: "3,500 MB", isMet: peak <= 3_500 },
    },
    {
      measure: `${what}: commands without the user's settings`,
      result: `${withoutSettings}`,
      goal: { text: "0", isMet: withoutSettings === 0 },
    },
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
