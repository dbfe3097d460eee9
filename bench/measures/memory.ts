/** The worker's memory over many turns, and under a tool that prints a great deal. */
import { median } from "simple-statistics";
import { round, type Row } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { peakDuring, workerMegabytes } from "../process-memory.ts";
import { startTiller } from "../products.ts";
import { answerTo, runConcurrently } from "../harness.ts";

const TURNS_IN_A_THREAD = 10;
const READINGS = 20;
const FLAT = 1.1;

/** The first quarter is the warm-up, in which the pool fills. The last quarter is compared with the second. */
function flatRow(measure: string, readings: readonly number[]): Row {
  const quarter = readings.length / 4;
  const [early, late] = [median(readings.slice(quarter, 2 * quarter)), median(readings.slice(3 * quarter))];
  return {
    measure,
    result: `${round(early, 0)} MB, then ${round(late, 0)} MB; at most ${Math.max(...readings)} MB`,
    goal: { text: `flat, within ${FLAT}x`, isMet: late <= FLAT * early },
    data: { readings },
  };
}

export const manyTurns: Measure = async (harness, scaled) => {
  const { server, worker } = await startTiller(harness, { gateway: "off" });
  const threads = Math.ceil(scaled(10_000) / TURNS_IN_A_THREAD / READINGS);
  const readings: number[] = [];
  while (readings.length < READINGS) {
    await runConcurrently(threads, 4, async () => {
      const thread = server.newThread();
      await runConcurrently(TURNS_IN_A_THREAD, 1, (turn) => server.turn(thread, `${thread.id} ${turn}`));
    });
    readings.push(await workerMegabytes(worker));
  }
  return [flatRow(`Worker's memory over ${scaled(10_000).toLocaleString("en")} turns`, readings)];
};

export const loudTool: Measure = async (harness, scaled) => {
  const { server, worker } = await startTiller(harness, { gateway: "off" });
  const command = `yes "a line of output that goes on for a while" | head -c ${scaled(100)}000000`;
  harness.script = ({ messages }) =>
    messages.at(-1)?.role === "user"
      ? { tools: [{ name: "bash", args: { command } }] }
      : { text: answerTo(messages.findLast(({ role }) => role === "user")?.text ?? "") };
  const thread = server.newThread();
  const readings: number[] = [];
  while (readings.length < READINGS)
    readings.push(await peakDuring(worker, server.turn(thread, `${readings.length}`), 100));
  return [flatRow(`Worker's peak memory under a tool that prints ${scaled(100)} MB, ${READINGS} times`, readings)];
};
