// Runs two machines for a given time: a release, then the upgrade, then restarts, and then a stretch with no restart.
import { EventEmitter, once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { eventually, freePort } from "../support/basics.ts";
import { startHarness } from "../support/harness.ts";
import { seeded } from "../support/random.ts";
import { ACTIONS } from "./actions.ts";
import { countUnclaimedWorktrees, measureEdge, measureFiles } from "./disk.ts";
import { Installation, RESTARTS } from "./installation.ts";
import { judgeLevels } from "./levels.ts";
import { createScript } from "./model.ts";
import { Workload } from "./workload.ts";

/** When the upgrade and the last restart are due, as shares of the whole time. */
const [UPGRADE_AT, LAST_RESTART_AT] = [0.05, 0.35];
const MOST_RESTARTS = 12;
const SAMPLE_MS = 10_000;
/** A restart is meant to cut a command off, and waits for this long for one to start. */
const COMMAND_WAIT_MS = 15_000;
/** A run in which one of these never succeeded has not tested it, and fails. */
const REQUIRED = [
  ...Object.keys(ACTIONS),
  "checks passed after a task",
  "children merged into their parent",
  "children's reports read",
  "commands in the sandbox",
  "moves to the desktop",
  "moves to the laptop",
  "pages fetched through previews",
  "prepared worktrees taken on the desktop",
  "prepared worktrees taken on the laptop",
  "threads of the release resumed and moved",
];

export async function runSoak({ minutes, seed, signal, log, onSample }) {
  const harness = await startHarness({ withHooks: false });
  const installation = new Installation(harness, await freePort());
  const { machines } = installation;
  const counts = Object.fromEntries(REQUIRED.map((name) => [name, 0]));
  const [problems, samples, commands] = [[], [], new EventEmitter()];
  const count = (name, amount = 1) => void (counts[name] = (counts[name] ?? 0) + amount);
  const fail = (problem) => {
    problems.push(problem.split("\n")[0]);
    log(`PROBLEM ${problem}`);
  };
  const context = { harness, installation, below: seeded(seed), count, fail, log, signal };
  const workload = new Workload(context);
  harness.requests = null;
  harness.script = createScript({ ...context, onCommand: () => commands.emit("command") });

  const sampleUntil = async (endAt) => {
    while (Date.now() < endAt && !signal.aborted) {
      const { user, system } = process.cpuUsage();
      const threads = workload.all.map(({ thread }) => thread.channel);
      const sample = {
        at: Date.now(),
        testCpuSeconds: (user + system) / 1e6,
        machines: Object.fromEntries(await Promise.all(machines.map(measureMachine))),
        edge: measureEdge(harness.home, threads),
      };
      samples.push(sample);
      onSample(sample);
      if (samples.length % 30 === 0) log(JSON.stringify(counts));
      await pause(SAMPLE_MS);
    }
  };

  try {
    await installation.startRelease();
    await workload.begin();
    const startedAt = Date.now();
    const timeAt = (share) => startedAt + share * minutes * 60_000;
    const [steadyAt] = await Promise.all([
      upgradeAndRestart(context, {
        workload,
        commands,
        timeAt,
        restarts: Math.min(MOST_RESTARTS, Math.ceil(minutes) + 1),
      }),
      workload.runUntil(timeAt(1)),
      sampleUntil(timeAt(1)),
    ]);
    if (signal.aborted) fail("The run was interrupted.");
    await workload.finish(steadyAt);
    for (const { name, program, meter } of machines) {
      if (/The worker ended/.test(program.output)) fail(`The ${name}'s worker ended, and the test did not end it.`);
      count("session processes seen", meter.sessionsSeen);
    }
    for (const violation of harness.discord.world.violations) fail(`Discord refused a call: ${violation}`);
    for (const name of REQUIRED) if (counts[name] === 0) fail(`Never succeeded: ${name}.`);

    const steady = samples.filter(({ at }) => at >= steadyAt);
    const levels = judgeLevels(steady);
    for (const { name, verdict } of levels) if (verdict === "GROWS") fail(`${name} does not level off.`);
    await installation.stop();
    for (const { name, meter } of machines)
      await eventually(async () => (await meter.measure(null)).length === 0).catch(() =>
        fail(`Processes outlived the ${name}'s tiller.`),
      );
    return { counts, levels, cores: coresUsed(steady), problems };
  } finally {
    for (const { name, programs } of machines)
      for (const line of programs.flatMap(({ output }) => output.match(/^.*"level":[456]0.*$/gm) ?? []))
        log(`The ${name} logged ${line.slice(0, 400)}`);
    await installation.dispose();
    await harness.dispose();
  }
}

async function measureMachine(machine) {
  const processes = await machine.meter.measure(machine.program?.pid);
  return [
    machine.name,
    { processes, files: measureFiles(machine), unclaimedWorktrees: countUnclaimedWorktrees(machine.home) },
  ];
}

/** Returns the time at which the last restart was complete. */
async function upgradeAndRestart({ installation, count, log, signal }, { workload, commands, timeAt, restarts }) {
  for (let index = 0; index <= restarts && !(signal.aborted && index > 0); index++) {
    // Counted from the end, so that the last two restarts replace every process.
    const restart = RESTARTS[(restarts - index) % RESTARTS.length];
    const how = index === 0 ? "upgrade" : restart.join(", ");
    const dueAt = timeAt(UPGRADE_AT + ((LAST_RESTART_AT - UPGRADE_AT) * index) / restarts);
    await pause(Math.max(0, dueAt - Date.now()), null, { signal }).catch(() => {});
    await once(commands, "command", { signal: AbortSignal.timeout(COMMAND_WAIT_MS) }).catch(() => {});
    await pause(500);
    await (index === 0 ? installation.upgrade() : installation.restart(...restart));
    count(`restarts: ${how}`);
    log(`Restarted: ${how}`);
    if (index === 0) await workload.afterUpgrade();
  }
  return Date.now();
}

function coresUsed(samples) {
  if (samples.length < 2) return { tiller: NaN, test: NaN };
  const rate = (secondsOf) =>
    ((secondsOf(samples.at(-1)) - secondsOf(samples[0])) * 1000) / (samples.at(-1).at - samples[0].at);
  return {
    tiller: rate(({ machines }) =>
      Object.values(machines)
        .flatMap(({ processes }) => processes)
        .reduce((total, { cpuSeconds }) => total + cpuSeconds, 0),
    ),
    test: rate(({ testCpuSeconds }) => testCpuSeconds),
  };
}
