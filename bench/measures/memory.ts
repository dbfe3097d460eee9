/** The memory of a session and of its sandbox, and the worker's over many turns and under a tool that prints a great deal. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { median } from "simple-statistics";
import { round, type Row } from "../figures.ts";
import { createRepository } from "../fixtures.ts";
import type { Measure } from "../measure.ts";
import { peakDuring, privateMegabytes, workerMegabytes } from "../process-memory.ts";
import { IN_PLACE, PI_CLI, startTiller } from "../products.ts";
import { answerTo, type Harness, runConcurrently } from "../harness.ts";

const TURNS_IN_A_THREAD = 10;
const READINGS = 20;
const FLAT = 1.1;
/** Memory is read this long after a turn. The next spare process loads meanwhile. */
const REST_MS = 2_500;
const WARM_SESSIONS = 4;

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
  const { server, worker } = await startTiller(harness, { ...IN_PLACE, gateway: "off" });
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
  const { server, worker } = await startTiller(harness, { ...IN_PLACE, gateway: "off" });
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

/** Has the model make these calls in each turn. Returns a function that gives the last result. */
function scriptCalls(harness: Harness, ...tools: { name: string; args: object }[]): () => string {
  let result = "";
  harness.script = ({ messages }) => {
    if (messages.at(-1)?.role === "user") return { tools };
    result = messages.at(-1)?.text ?? "";
    return { text: answerTo(messages.findLast(({ role }) => role === "user")?.text ?? "") };
  };
  return () => result;
}

export const sessionMemory: Measure = async (harness, scaled) => {
  const { server } = await startTiller(harness, IN_PLACE);
  const lastResult = scriptCalls(harness, { name: "bash", args: { command: "echo $PPID" } });
  const [inTiller, inRpc]: [number[], number[]] = [[], []];
  while (inTiller.length < scaled(5)) {
    await server.turn(server.newThread(), "hello");
    const pid = Number(lastResult());
    const pi = spawn(process.execPath, [PI_CLI, "--mode", "rpc"], { cwd: harness.folder, env: harness.env });
    pi.stdout.resume();
    pi.stdin.write(`${JSON.stringify({ type: "prompt", message: "hello" })}\n`);
    await harness.asked("hello").then(() => pause(REST_MS));
    inTiller.push(await privateMegabytes(pid));
    inRpc.push(await privateMegabytes(pi.pid ?? NaN));
    pi.stdin.end();
    await once(pi, "exit");
  }
  const [ours, theirs] = [round(median(inTiller), 0), round(median(inRpc), 0)];
  return [
    {
      measure: "Private memory of a warm session without the sandbox, against `pi --mode rpc`",
      result: `${ours} MB, against ${theirs} MB`,
      goal: { text: "65 MB, and less", isMet: ours <= 65 && ours < theirs },
    },
  ];
};

export const sandboxMemory: Measure = async (harness) => {
  createRepository(harness.folder, 100);
  writeFileSync(join(harness.agentDir, "settings.json"), JSON.stringify({ defaultTools: ["bash", "grep"] }));
  const calls = [
    { name: "bash", args: { command: "true" } },
    { name: "grep", args: { pattern: "no such text" } },
  ];
  const totals: number[][] = [];
  for (const sandbox of ["on", "off"] as const) {
    const { server, worker } = await startTiller(harness, { sandbox });
    const threads = Array.from({ length: WARM_SESSIONS }, () => server.newThread());
    const readings: number[] = [];
    for (const call of calls) {
      scriptCalls(harness, call);
      for (const thread of threads) await server.turn(thread, `${thread.id} ${call.name}`);
      // The next worktree is prepared meanwhile, in a process that then ends.
      readings.push(await pause(4 * REST_MS).then(() => workerMegabytes(worker)));
    }
    totals.push(readings);
    await worker.stop();
  }
  const [on = [], off = []] = totals;
  const [plain, searched] = on.map((total, at) => round((total - (off[at] ?? NaN)) / WARM_SESSIONS, 0));
  const result = `+${plain} MB, and +${searched} MB once it has run \`grep\``;
  return [{ measure: "What its sandbox adds to a warm session", result, goal: null, data: { on, off } }];
};
