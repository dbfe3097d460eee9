/** What a frozen session does to its neighbours, and to Stop. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { median } from "simple-statistics";
import { sendSignal } from "../../src/host/processes.ts";
import type { Channel } from "../../src/playground/discord/world.ts";
import { interleave, ratioRow, round, summarize } from "../figures.ts";
import { createRepository } from "../fixtures.ts";
import { SPARE_MS } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { startTiller } from "../products.ts";
import { timeToModel } from "./latency.ts";

const SPIN_PROMPT = "spin";

export const spinningSession: Measure = async (harness, scaled) => {
  mkdirSync(join(harness.agentDir, "extensions"));
  const pidFile = join(harness.root, "pid");
  const extension = `module.exports = (pi) => pi.on("input", ({ text }) => {
    if (text !== "${SPIN_PROMPT}") return;
    require("node:fs").writeFileSync(${JSON.stringify(pidFile)}, String(process.pid));
    while (true);
  });`;
  createRepository(harness.folder, 100);
  writeFileSync(join(harness.agentDir, "extensions", "spin.js"), extension);
  const tiller = await startTiller(harness);
  const { server } = tiller;
  const startSpinner = async (): Promise<[Channel, number]> => {
    const thread = server.newThread();
    await server.turn(thread, `opening ${thread.id}`);
    await server.command(thread, "pi", SPIN_PROMPT);
    await pause(SPARE_MS);
    return [thread, Number(readFileSync(pidFile, "utf8"))];
  };
  const neighbour = server.newThread();
  await server.turn(neighbour, "opening");
  const [, spinner] = await startSpinner();
  // The spinning process is paused for the normal turns, so that the two kinds of turn can alternate.
  const turnAfter =
    (signal: NodeJS.Signals) =>
    async (index: number): Promise<{ toModel: number }> => {
      const text = `${signal} ${index}`;
      sendSignal(spinner, signal);
      await server.quiet();
      return { toModel: await timeToModel(harness, tiller, text, () => server.command(neighbour, "pi", text)) };
    };
  const contenders = { "while one spins": turnAfter("SIGCONT"), normal: turnAfter("SIGSTOP") };
  const series = await interleave(contenders, { warmUp: scaled(30), rounds: scaled(150) });

  const stopTimes: number[] = [];
  while (stopTimes.length < scaled(5)) {
    const [thread] = await startSpinner();
    const sentAt = performance.now();
    await server.command(thread, "stop");
    while (!thread.messages.some(({ content }) => content.includes("Returned unread by Stop"))) await pause(5);
    stopTimes.push(performance.now() - sentAt);
  }
  const slowest = Math.max(...stopTimes);
  return [
    ratioRow("A neighbour's message while one session spins", series("toModel"), 1.5),
    {
      measure: "Stop on a frozen session, until the thread shows it",
      result: `${round(median(stopTimes) / 1000)} s p50, ${round(slowest / 1000)} s at most`,
      goal: { text: "3 s", isMet: slowest <= 3_000 },
      data: summarize(stopTimes),
    },
  ];
};
