/** What snapshots add to a turn in a large repository, and how quick a review of a large change is. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Channel, Message } from "../../src/playground/discord/world.ts";
import { differenceRow, interleave, round, type Row, summarize } from "../figures.ts";
import { createRepository, randomLines, writeFiles } from "../fixtures.ts";
import { answerTo, type Harness, type Server, until } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { type Product, startTiller } from "../products.ts";

/** The snapshot at the end of a turn is taken in this time, as it would be while a person reads the answer. */
const REST_MS = 500;

/** Each round times one turn in which a command changes one file. */
function writingTurns(harness: Harness, { server }: Product): (index: number) => Promise<{ turn: number }> {
  const thread = server.newThread();
  return async (index) => {
    const text = `turn ${index}`;
    const replies = [{ tools: [{ name: "bash", args: { command: "echo more >> folder-0/file-0.txt" } }] }];
    harness.script = () => replies.shift() ?? { text: answerTo(text) };
    const startedAt = performance.now();
    await server.turn(thread, text);
    const turn = performance.now() - startedAt;
    await server.quiet(REST_MS);
    return { turn };
  };
}

export const snapshots: Measure = async (harness, scaled) => {
  const plain = { ...harness, folder: join(harness.root, "plain") };
  writeFiles(plain.folder, 1, () => "");
  createRepository(harness.folder, scaled(10_000));
  const contenders = {
    "shared folder": writingTurns(harness, await startTiller(harness)),
    worktree: writingTurns(harness, await startTiller(harness, { worktree: "on" })),
    "no repository": writingTurns(harness, await startTiller(plain)),
  };
  const { "no repository": none, ...others } = (await interleave(contenders, { warmUp: 3, rounds: scaled(50) }))(
    "turn",
  );
  return Object.entries(others).flatMap(([name, times]): Row[] =>
    none
      ? [
          differenceRow(
            `Snapshots in a turn, 10,000 files, ${name}`,
            { [name]: times, "no repository": none },
            { p50: 100 },
          ),
        ]
      : [],
  );
};

async function timeDiff(server: Server, thread: Channel): Promise<{ ms: number; page: Message }> {
  const [earlier, startedAt] = [thread.messages.length, performance.now()];
  const find = (): Message | undefined =>
    thread.messages.slice(earlier).find(({ content }) => content.includes("File 1 of"));
  await server.command(thread, "diff");
  await until(async () => find() !== undefined);
  return { ms: performance.now() - startedAt, page: find() as Message };
}

export const largeReview: Measure = async (harness, scaled) => {
  const { folder } = harness;
  createRepository(folder, scaled(1_000));
  const { server } = await startTiller(harness);
  const { client, world } = server.discord;
  const thread = server.newThread();
  await server.turn(thread, "hello");
  writeFiles(folder, scaled(1_000), () => randomLines(10));
  writeFileSync(join(folder, "package-lock.json"), randomLines(100_000));
  for (let index = 0; index < 5; index++) writeFileSync(join(folder, `image-${index}.png`), randomBytes(500_000));
  const [diffs, turns]: [number[], number[]] = [[], []];
  for (let index = 0; index < scaled(10); index++) {
    const { ms, page } = await timeDiff(server, thread);
    diffs.push(ms);
    for (let press = 0; press < 5; press++) {
      const startedAt = performance.now();
      await client.send(client.button(world.owner, page, "Next"));
      turns.push(performance.now() - startedAt);
    }
  }
  const series = { "/diff to its first page": summarize(diffs), "the next page": summarize(turns) };
  const result = Object.values(series)
    .map(({ p50 }) => `${round(p50.value, 0)} ms`)
    .join(", and ");
  return [{ measure: "/diff of 1,000 files, binaries and a huge lockfile; a page", result, goal: null, series }];
};
