/** How long `/threads search:` takes over 1,000 conversations, from the command to its response. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { WorkerProcess } from "../../src/cli/worker-process.ts";
import { projectsOf } from "../../src/cli/projects.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { sessionFile } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { round, type Row, summarize } from "../figures.ts";
import { type Harness, runConcurrently, until } from "../harness.ts";
import { startInstantWorker } from "../instant-worker.ts";
import type { Measure } from "../measure.ts";
import { type Edge, startEdge, TILLER } from "../products.ts";

const TURNS = 10;
const [PROMPT_LENGTH, OUTPUT_LENGTH, ANSWER_LENGTH] = [200, 20_000, 1_500];
const LIMIT_MS = 1_000;

/** The conversations are cut from tiller's own manual. Only the first has the word "quokka". */
function sessionOf(index: number, prose: string): string {
  const entries = Array.from({ length: TURNS }, (_, turn) => {
    const from = ((index * TURNS + turn) * 7_919) % (prose.length - OUTPUT_LENGTH);
    const content = (length: number, more: string = ""): object[] => [
      { type: "text", text: prose.slice(from, from + length) + more },
    ];
    return [
      { role: "user", tillerId: `${turn}`, content: content(PROMPT_LENGTH) },
      { role: "toolResult", content: content(OUTPUT_LENGTH) },
      { role: "assistant", stopReason: "stop", content: content(ANSWER_LENGTH, index + turn === 0 ? " quokka" : "") },
    ];
  });
  return entries
    .flat()
    .map((message, at) => `${JSON.stringify({ type: "message", id: `${at}`, message })}\n`)
    .join("");
}

/** Adds threads that each have a conversation. No worker may be connected. */
export async function addConversations(harness: Harness, edge: Edge, count: number): Promise<void> {
  const { server, home } = edge;
  const docs = join(import.meta.dirname, "../../docs");
  const pages = readdirSync(docs, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".md"));
  const prose = pages.map((name) => readFileSync(join(docs, name), "utf8").replace(/ {2,}|-{4,}/g, " ")).join("");

  // A worker without pi makes the threads known to the edge, and a real one then takes its place.
  const stops: (() => unknown)[] = [];
  const detach = startInstantWorker({ ...harness, defer: (stop) => stops.push(stop) }, edge);
  await runConcurrently(count, 4, async (index) => {
    const thread = server.newThread();
    await server.turn(thread, thread.id);
    detach(thread.id);
    writeFileSync(sessionFile(home, thread.id, 0), sessionOf(index, prose));
  });
  await server.quiet(1_000);
  for (const stop of stops) stop();
}

export function isWhole(content: string): boolean {
  return /^\*\*[1-9]/.test(content) && !/not searched|left out \d|Still adding/.test(content);
}

export const search: Measure = async (harness, scaled) => {
  const count = scaled(1_000);
  const edge = await startEdge(harness, { gateway: "off" });
  const { server, home, url, token } = edge;
  const { client, world } = server.discord;
  mkdirSync(home.sessions);
  await addConversations(harness, edge, count);
  const worker = new WorkerProcess(harness.env, createLog("bench", "error"));
  harness.defer(() => worker.stop());
  const projects = projectsOf(readSettings({ TILLER_HOME: home.root }), [harness.folder]);
  await worker.start({ edge: { url, token }, home: home.root, projects, logLevel: "error", fileOrigins: [] });

  const run = async (words: string): Promise<string> => {
    const { original } = await client.send(client.command(world.owner, world.general, "threads", { search: words }));
    return original?.content ?? "";
  };
  const startedAt = performance.now();
  await until(async () => isWhole(await run("quokka")));
  const rows: Row[] = [
    {
      measure: `Until the first whole search of ${count.toLocaleString("en")} threads that have no transcripts`,
      result: `${round((performance.now() - startedAt) / 1000)} s`,
      goal: null,
    },
  ];
  for (const words of ["quokka", "the", "thread worker message sandbox"]) {
    const times: number[] = [];
    let content = "";
    let incomplete = 0;
    while (times.length < scaled(20)) {
      const sentAt = performance.now();
      content = await run(words);
      times.push(performance.now() - sentAt);
      if (!isWhole(content)) incomplete++;
    }
    const [summary, slowest] = [summarize(times), Math.max(...times)];
    rows.push({
      measure: `/threads search:${words} in ${count.toLocaleString("en")} threads, of which ${/\d+/.exec(content)?.[0]} match`,
      result: `${round(summary.p50.value, 0)} ms, ${round(slowest, 0)} ms at most, ${incomplete} incomplete`,
      goal: { text: "1 s, none", isMet: slowest <= LIMIT_MS && incomplete === 0 },
      series: { [TILLER]: summary },
    });
  }
  return rows;
};
