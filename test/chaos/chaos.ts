// Sends many messages through real workerd and real pi while injecting faults, and then verifies the delivery.
import { setTimeout as pause } from "node:timers/promises";
import { projectsOf } from "../../src/cli/projects.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { listProcesses, sendSignal } from "../../src/host/processes.ts";
import { eventually, latestUserMessages } from "../support/basics.ts";
import { seeded } from "../support/random.ts";
import { makeRepo } from "../support/repo.ts";
import { startSystem } from "../support/system.ts";
import { verifyDelivery, verifyIsolation } from "./verify.ts";

/** A sender waits while its thread has this many unread messages, as a person would. */
const BACKLOG = 8;

const DISCORD_FAULTS = [
  () => Response.json({ message: "Slow down", retry_after: 0.1, global: false }, { status: 429 }),
  () => new Response("<h1>Error 1015</h1>", { status: 429, headers: { "retry-after": "0.2" } }),
  () => new Response("", { status: 503 }),
  (serve) => serve().then(() => new Response("", { status: 502 })),
];

export async function runChaos({ messages, threads: threadCount, faultEvery, seed, log = () => {} }) {
  const below = seeded(seed);
  const system = await startSystem({
    withHooks: false,
    pool: { idleMs: 2_000, hangMs: 8_000 },
    prepare: ({ folder }) => void makeRepo(folder),
    // As `tiller start` serves a git project with no setting: each thread has a worktree and a sandbox.
    projectsIn: ({ home, folder }) => projectsOf(readSettings({ TILLER_HOME: home }), [folder]),
  });
  const faults = {
    workerKills: 0,
    sessionKills: 0,
    sessionFreezes: 0,
    edgeRestarts: 0,
    socketCuts: 0,
    lostSessions: 0,
    discordFailures: 0,
    edits: 0,
    deletions: 0,
  };
  const progress = { sent: threadCount, isDone: false };
  try {
    system.requests = null;
    let answers = 0;
    const command = `sleep 0.05; echo $RANDOM > work.txt; test -e "${system.home}/format" && echo exposed || echo hidden`;
    system.script = (request) =>
      latestUserMessages(request).length > 0 && below(4) === 0
        ? { tools: [{ name: "bash", args: { command } }] }
        : { text: `answer ${answers++}` };
    system.discord.intercept = (_call, serve) => {
      if (below(20) > 0) return serve();
      faults.discordFailures++;
      return DISCORD_FAULTS[below(DISCORD_FAULTS.length)](serve);
    };

    // Every other thread is a conversation in plain messages, some of which are edited or deleted.
    const threads = await Promise.all(
      Array.from({ length: threadCount }, async (_, index) => {
        const [first, isPlain] = [`t${index} m0`, index % 2 === 1];
        const thread = await (isPlain ? system.general.mention(first) : system.general.open(first));
        const plain = isPlain ? [{ text: first, message: thread.starter }] : null;
        return Object.assign(thread, { name: `t${index}`, acknowledged: [first], plain });
      }),
    );
    const injecting = injectFaults(system, progress, faults, faultEvery, below, log);
    await Promise.all(threads.map((thread) => send(thread, messages / threadCount, progress, faults, below)));
    progress.isDone = true;
    await injecting;
    system.discord.intercept = null;
    // The Gateway keeps order, so when a last message is read, every edit and deletion before it has been received.
    for (const thread of threads) if (thread.plain) await thread.waitForReaction(thread.write("the end"), "✅");
    for (const thread of threads)
      await eventually(async () => (await system.probe(thread)).alarm === null && unread(thread) === 0);
    return { ...verifyDelivery(system, threads), ...verifyIsolation(system, threads), ...faults };
  } finally {
    progress.isDone = true;
    await system.stop();
  }
}

function unread(thread) {
  if (thread.plain)
    return thread.plain.filter(
      ({ message: { reactions }, isDeleted }) => !isDeleted && (reactions.size === 0 || reactions.has("⏳")),
    ).length;
  return thread.channel.messages.slice(-100).filter(({ content }) => content.includes("-# ⏳")).length;
}

async function send(thread, count, progress, faults, below) {
  for (let number = 1; thread.acknowledged.length < count; number++) {
    await pause(below(60));
    await thread.until(() => unread(thread) < BACKLOG);
    const text = `${thread.name} m${number}`;
    if (thread.plain) {
      write(thread, text, faults, below);
      progress.sent++;
      continue;
    }
    const { edgeRestarts } = faults;
    // While the edge is down, Discord tells the person that the application did not respond.
    const receipt = await thread.say(text).catch(() => null);
    if (!receipt) continue;
    // A deferred response does not count as an acknowledgement. The receipt that replaces it does.
    await eventually(() => receipt.content !== "" || faults.edgeRestarts > edgeRestarts);
    if (!receipt.content.includes("\n-# ")) continue;
    thread.acknowledged.push(text);
    progress.sent++;
  }
}

function write(thread, text, faults, below) {
  const { world } = thread.harness.discord;
  const last = thread.plain.at(-1);
  const change = last.message === thread.starter ? null : ["edits", "deletions"][below(20)];
  if (change === "edits") world.rewrite(last.message, `${last.text} edited`);
  if (change === "deletions") world.remove(last.message);
  if (change) {
    Object.assign(last, { isEdited: change === "edits", isDeleted: change === "deletions" });
    faults[change]++;
  }
  thread.plain.push({ text, message: thread.write(text) });
  thread.acknowledged.push(text);
}

async function injectFaults(system, progress, faults, faultEvery, below, log) {
  const { gateway } = system.discord;
  const sessions = () =>
    listProcesses().filter(({ parent, command }) => parent === system.worker.pid && !["sh", "ps"].includes(command));
  const isSession = (pid) => sessions().some((each) => each.pid === pid);
  const signalSession = (signal) => {
    const all = sessions();
    const pid = all[below(all.length || 1)]?.pid;
    if (pid) sendSignal(pid, signal);
    return pid;
  };
  const injectors = {
    workerKills: () => system.killWorker(),
    sessionKills: () => signalSession("SIGKILL"),
    // Some thaw after a while. The others stay frozen until the supervisor's watchdog kills them.
    sessionFreezes() {
      const pid = signalSession("SIGSTOP");
      if (below(2)) setTimeout(() => isSession(pid) && sendSignal(pid, "SIGCONT"), below(2_000)).unref();
    },
    edgeRestarts: () => system.restartEdge(),
    socketCuts() {
      system.proxy.cut();
      gateway.close(1001);
    },
    lostSessions() {
      gateway.close(4009);
      gateway.invalidateSessions();
    },
  };
  const names = Object.keys(injectors);
  for (let round = below(names.length); ; round++) {
    const due = progress.sent + faultEvery / 2 + below(faultEvery);
    while (progress.sent < due && !progress.isDone) await pause(5);
    if (progress.isDone) return;
    const name = names[round % names.length];
    await injectors[name]();
    faults[name]++;
    log(`${progress.sent} sent: ${name} ${faults[name]}`);
  }
}
