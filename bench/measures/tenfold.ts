/** Jobs at their usual size and at ten times that: their time, their memory, and what another thread notices meanwhile. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import type { Channel } from "../../src/playground/discord/world.ts";
import { round, type Row } from "../figures.ts";
import { createRepository, randomLines, writeFiles, writeSession } from "../fixtures.ts";
import { answerTo, type Harness, type Server, SPARE_MS } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { peakDuring, workerMegabytes } from "../process-memory.ts";
import { startTiller, type Tiller, type TillerOptions } from "../products.ts";

/** A person notices a turn that is this slow. */
const NOTICED_MS = 500;

/** Prepares a job of that size, and returns the function that runs it. */
export type Prepare = (size: number, tiller: Tiller, folder: string) => Promise<() => Promise<unknown>>;
type Cost = Record<"ms" | "megabytes" | "neighbourMs", number>;

async function costOf({ server, worker }: Tiller, job: () => Promise<unknown>): Promise<Cost> {
  const neighbour = server.newThread();
  await server.turn(neighbour, "opening");
  await pause(SPARE_MS);
  const [before, startedAt] = [await workerMegabytes(worker), performance.now()];
  const ended = job().then(() => performance.now());
  const peak = peakDuring(worker, ended, 100);
  const turns: number[] = [];
  do {
    const [text, sentAt] = [`neighbour ${turns.length}`, performance.now()];
    server.write(neighbour, text);
    turns.push((await server.answered(text)) - sentAt);
  } while (!(await Promise.race([ended, pause(200)])));
  return { ms: (await ended) - startedAt, megabytes: (await peak) - before, neighbourMs: Math.max(...turns) };
}

/** `prepare` gets an empty project. Unless it makes that a repository, threads have no worktree. */
export async function compareSizes(
  harness: Harness,
  measure: string,
  size: number,
  prepare: Prepare,
  optionsFor?: (size: number) => TillerOptions,
): Promise<Row[]> {
  const costs: Cost[] = [];
  for (const each of [size / 10, size]) {
    const folder = join(harness.root, `project-${each}`);
    writeFiles(folder, 1, () => "");
    const tiller = await startTiller({ ...harness, folder }, optionsFor?.(each));
    costs.push(await costOf(tiller, await prepare(each, tiller, folder)));
    await tiller.worker.stop();
    rmSync(folder, { recursive: true });
  }
  const [usual, large] = costs as [Cost, Cost];
  const describe = ({ ms, megabytes }: Cost): string => `${round(ms / 1000, 2)} s and +${megabytes} MB`;
  const isMet = large.ms <= 10 * usual.ms && large.neighbourMs <= NOTICED_MS;
  return [
    {
      measure,
      result: `${describe(large)}, against ${describe(usual)} at a tenth; a neighbour's turn ${round(large.neighbourMs, 0)} ms at most`,
      goal: { text: `10x; ${NOTICED_MS} ms`, isMet },
      data: { usual, large },
    },
  ];
}

export function commandShows(server: Server, thread: Channel, name: string, pattern: RegExp): Promise<unknown> {
  const shown = server.shows(() => thread.messages.some(({ content }) => pattern.test(content)));
  return Promise.all([shown, server.command(thread, name)]);
}

export const largeExport: Measure = (harness, scaled) =>
  compareSizes(harness, "/export of a 100 MB session", scaled(100), async (megabytes, { server, sessions }, folder) => {
    const thread = server.newThread();
    // A turn takes 20 KB, because the answer repeats the message.
    writeSession(join(sessions, `${thread.id}-0.jsonl`), folder, megabytes * 50, () => randomLines(238));
    // This opens the session without sending all of it to the model.
    await commandShows(server, thread, "diff", /not a git repository/);
    return () => commandShows(server, thread, "export", /The session so far/);
  });

export const largeRepository: Measure = (harness, scaled) =>
  compareSizes(harness, "A turn and /diff in 100,000 files", scaled(100_000), async (files, { server }, folder) => {
    createRepository(folder, files);
    // That has blocked this process for so long that the edge has closed its idle connections.
    await server.quiet(SPARE_MS);
    harness.script = ({ messages }) => {
      const { text = "" } = messages.findLast(({ role }) => role === "user") ?? {};
      return text.startsWith("edit") && messages.at(-1)?.role === "user"
        ? { tools: [{ name: "bash", args: { command: "echo more >> folder-0/file-0.txt" } }] }
        : { text: answerTo(text) };
    };
    const thread = server.newThread();
    // The first snapshot reads every file.
    await server.turn(thread, "edit once");
    return () => server.turn(thread, "edit again").then(() => commandShows(server, thread, "diff", /File 1 of 1/));
  });

export const manyMessages: Measure = (harness, scaled) =>
  compareSizes(harness, "500 messages at once", scaled(500), async (count, { server }, folder) => {
    createRepository(folder, 100);
    const thread = server.newThread();
    await server.turn(thread, "hello");
    return () => {
      const messages = Array.from({ length: count }, (_, index) => server.write(thread, `message ${index}`));
      return server.shows(() => messages.every(({ reactions }) => reactions.size === 1 && !reactions.has("⏳")));
    };
  });
