// Runs `tiller start` for a given time: a release, then the upgrade, then restarts, and then a stretch with no restart.
import { EventEmitter, once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { eventually } from "../support/basics.ts";
import { startHarness } from "../support/harness.ts";
import { seeded } from "../support/random.ts";
import { measureEdge, measureFiles } from "./disk.ts";
import { Installation, RESTARTS } from "./installation.ts";
import { judgeLevels } from "./levels.ts";
import { createScript } from "./model.ts";
import { ProcessMeter } from "./processes.ts";
import { Workload } from "./workload.ts";

/** When the upgrade and the last restart are due, as shares of the whole time. */
const [UPGRADE_AT, LAST_RESTART_AT] = [0.05, 0.35];
const MOST_RESTARTS = 12;
const SAMPLE_MS = 10_000;
/** A restart is meant to cut a command off, and waits for this long for one to start. */
const COMMAND_WAIT_MS = 15_000;

export async function runSoak({ minutes, seed, signal, log, onSample }) {
  const harness = await startHarness({ withHooks: false });
  const installation = new Installation(harness);
  const [counts, problems, samples, commands] = [{}, [], [], new EventEmitter()];
  const count = (name, amount = 1) => void (counts[name] = (counts[name] ?? 0) + amount);
  const fail = (problem) => {
    problems.push(problem.split("\n")[0]);
    log(`PROBLEM ${problem}`);
  };
  const context = { harness, installation, below: seeded(seed), count, fail, log, signal };
  const workload = new Workload(context);
  const meter = new ProcessMeter();
  harness.requests = null;
  harness.script = createScript({ count, onCommand: () => commands.emit("command") });

  const sampleUntil = async (endAt) => {
    while (Date.now() < endAt && !signal.aborted) {
      const { user, system } = process.cpuUsage();
      const threads = workload.all.map(({ thread }) => thread.channel);
      const sample = {
        at: Date.now(),
        testCpuSeconds: (user + system) / 1e6,
        processes: await meter.measure(installation.program.pid),
        files: measureFiles(harness),
        edge: measureEdge(harness.home, threads),
      };
      samples.push(sample);
      onSample(sample);
      if (samples.length % 30 === 0) log(JSON.stringify(counts));
      await pause(SAMPLE_MS);
    }
  };

  try {
    await installation.start();
    await workload.begin();
    const startedAt = Date.now();
    const timeAt = (share) => startedAt + share * minutes * 60_000;
    const [steadyAt] = await Promise.all([
      upgradeAndRestart(context, { workload, commands, timeAt, restarts: Math.min(MOST_RESTARTS, Math.ceil(minutes)) }),
      workload.runUntil(timeAt(1)),
      sampleUntil(timeAt(1)),
    ]);
    if (signal.aborted) fail("The run was interrupted.");
    await workload.finish(steadyAt);
    if (/The worker ended/.test(installation.program.output)) fail("The worker ended, and the test did not end it.");
    for (const violation of harness.discord.world.violations) fail(`Discord refused a call: ${violation}`);
    if (!counts["commands in the sandbox"]) fail("No command ran in the sandbox.");
    count("session processes seen", meter.sessionsSeen);

    const steady = samples.filter(({ at }) => at >= steadyAt);
    const levels = judgeLevels(steady);
    for (const { name, verdict } of levels) if (verdict === "GROWS") fail(`${name} does not level off.`);
    await installation.stop();
    await eventually(async () => (await meter.measure(null)).length === 0).catch(() =>
      fail("Processes outlived `tiller start`."),
    );
    return { counts, levels, cores: coresUsed(steady), problems };
  } finally {
    for (const { output } of installation.programs)
      for (const line of output.match(/^.*"level":[456]0.*$/gm) ?? []) log(`tiller logged ${line.slice(0, 400)}`);
    await installation.stop();
    await harness.dispose();
  }
}

/** Returns the time at which the last restart was complete. */
async function upgradeAndRestart({ installation, count, log, signal }, { workload, commands, timeAt, restarts }) {
  for (let index = 0; index <= restarts && !(signal.aborted && index > 0); index++) {
    // Counted from the end, so that the last restart is one that replaces every process.
    const how = index === 0 ? "upgrade" : RESTARTS[(restarts - index) % RESTARTS.length];
    const dueAt = timeAt(UPGRADE_AT + ((LAST_RESTART_AT - UPGRADE_AT) * index) / restarts);
    await pause(Math.max(0, dueAt - Date.now()), null, { signal }).catch(() => {});
    await once(commands, "command", { signal: AbortSignal.timeout(COMMAND_WAIT_MS) }).catch(() => {});
    await pause(500);
    await installation.restart(how);
    count(`restarts: ${how}`);
    log(`Restarted: ${how}`);
    if (index === 0) await workload.addRecurringSchedule();
  }
  return Date.now();
}

function coresUsed(samples) {
  if (samples.length < 2) return { tiller: NaN, test: NaN };
  const rate = (secondsOf) =>
    ((secondsOf(samples.at(-1)) - secondsOf(samples[0])) * 1000) / (samples.at(-1).at - samples[0].at);
  return {
    tiller: rate(({ processes }) => processes.reduce((total, { cpuSeconds }) => total + cpuSeconds, 0)),
    test: rate(({ testCpuSeconds }) => testCpuSeconds),
  };
}
