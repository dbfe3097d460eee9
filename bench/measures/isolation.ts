/** What a process for each session costs and protects, beside one `pi --mode rpc` process for each thread. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { median } from "simple-statistics";
import { PACKAGE_ROOT } from "../../src/host/package-files.ts";
import { sendSignal } from "../../src/host/processes.ts";
import type { Channel } from "../../src/playground/discord/world.ts";
import { interleave, ratioRow, round, summarize } from "../figures.ts";
import { answerTo, type Harness, type Server } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { privateMegabytes } from "../process-memory.ts";
import { startTiller, TILLER } from "../products.ts";
import { timeTurn, type Timing } from "./latency.ts";

const RPC = "pi --mode rpc";
export const PI_CLI = join(PACKAGE_ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
/** Both contenders rest for this long after their turn. The next spare process loads meanwhile. */
const REST_MS = 2_500;
const PID_PROMPT = "Which process is this?";
const SPIN_PROMPT = "spin";

/** Has the model run a command in the thread, to find its session process. */
async function sessionPid(harness: Harness, server: Server, thread: Channel): Promise<number> {
  const { script } = harness;
  let pid = NaN;
  harness.script = ({ messages }) => {
    const last = messages.at(-1);
    if (last?.role === "user") return { tools: [{ name: "bash", args: { command: "echo $PPID" } }] };
    pid = Number(last?.text);
    return { text: answerTo(PID_PROMPT) };
  };
  await server.turn(thread, PID_PROMPT);
  harness.script = script;
  return pid;
}

export const sessionProcess: Measure = async (harness, scaled) => {
  const tiller = await startTiller(harness);
  const { server } = tiller;
  await pause(REST_MS);
  const inTiller = async (index: number): Promise<Record<"toModel" | "memory", number>> => {
    const [thread, text] = [server.newThread(), `${TILLER} ${index}`];
    const { toModel } = await timeTurn(harness, tiller, text, () => server.command(thread, "pi", text));
    const pid = await sessionPid(harness, server, thread);
    await pause(REST_MS);
    return { toModel, memory: await privateMegabytes(pid) };
  };
  // The baseline has no Discord in front of it, which is in its favour.
  const inRpc = async (index: number): Promise<Record<"toModel" | "memory", number>> => {
    const message = `${RPC} ${index}`;
    const [asked, startedAt] = [harness.asked(message), performance.now()];
    const options = { cwd: harness.folder, env: harness.env };
    const pi: ChildProcess = spawn(process.execPath, [PI_CLI, "--mode", "rpc"], options);
    pi.stdout?.resume();
    pi.stdin?.write(`${JSON.stringify({ type: "prompt", message })}\n`);
    const toModel = (await asked) - startedAt;
    await pause(REST_MS);
    const memory = await privateMegabytes(pi.pid ?? NaN);
    pi.stdin?.end();
    await once(pi, "exit");
    return { toModel, memory };
  };
  const series = await interleave({ [RPC]: inRpc, [TILLER]: inTiller }, { warmUp: 2, rounds: scaled(20) });
  const [theirs = NaN, ours = NaN] = Object.values(series("memory")).map(({ p50 }) => round(p50.value, 0));
  const [slow = NaN, fast = NaN] = Object.values(series("toModel")).map(({ p50 }) => p50.value);
  return [
    {
      measure: `Private memory of a warm session, against \`${RPC}\``,
      result: `${ours} MB, against ${theirs} MB`,
      goal: { text: "65 MB, and less", isMet: ours <= 65 && ours < theirs },
    },
    {
      measure: `First message of a new thread, against \`${RPC}\``,
      result: `${round(slow / fast)}x faster`,
      goal: { text: "3x faster", isMet: slow >= 3 * fast },
      series: series("toModel"),
    },
  ];
};

export const spinningSession: Measure = async (harness, scaled) => {
  mkdirSync(join(harness.agentDir, "extensions"));
  const extension = `module.exports = (pi) => pi.on("input", ({ text }) => { while (text === "${SPIN_PROMPT}"); });`;
  writeFileSync(join(harness.agentDir, "extensions", "spin.js"), extension);
  const tiller = await startTiller(harness);
  const { server } = tiller;
  const startSpinner = async (): Promise<[Channel, number]> => {
    const thread = server.newThread();
    const pid = await sessionPid(harness, server, thread);
    await server.command(thread, "pi", SPIN_PROMPT);
    await pause(REST_MS);
    return [thread, pid];
  };
  const neighbour = server.newThread();
  await server.turn(neighbour, "opening");
  const [, spinner] = await startSpinner();
  // The spinning process is paused for the normal turns, so that the two kinds of turn can alternate.
  const turnAfter =
    (signal: NodeJS.Signals) =>
    async (index: number): Promise<Timing> => {
      const text = `${signal} ${index}`;
      sendSignal(spinner, signal);
      await server.quiet();
      return timeTurn(harness, tiller, text, () => server.command(neighbour, "pi", text));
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
