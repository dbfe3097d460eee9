// Sends many messages through real workerd and real pi on two machines while injecting faults, and then verifies the
// delivery. Meanwhile threads move between the machines, and start children.
import { setTimeout as pause } from "node:timers/promises";
import { listCommandLines, sendSignal } from "../../src/host/processes.ts";
import { eventually, latestUserMessages } from "../support/basics.ts";
import { buttonsOf } from "../support/channel-driver.ts";
import { seeded } from "../support/random.ts";
import { makeRepo } from "../support/repo.ts";
import { startSystem } from "../support/system.ts";
import { defaultProjects, POOL, startMachines } from "./machines.ts";
import { childRequestsOf, verifyChildren, verifyDelivery, verifyIsolation, verifyMoves } from "./verify.ts";

/** A sender waits while its thread has this many unread messages, as a person would. */
const BACKLOG = 8;
/** In each stretch of this many messages, a thread is moved once, and starts one child. */
const CYCLE = 24;
const [MOVE_AT, CHILD_AT] = [6, 14];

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
    pool: POOL,
    prepare: ({ folder }) => void makeRepo(folder),
    projectsIn: ({ home, folder }) => defaultProjects(home, folder),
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
  let machines = [];
  try {
    machines = await startMachines(system);
    system.requests = null;
    let [answers, tasks] = [0, 0];
    const sees = machines.map(({ home }) => `test -e "${home}/format"`).join(" || ");
    const command = `sleep 0.05; echo line >> work.txt; ${sees} && echo exposed || echo hidden`;
    system.script = (request) => {
      const latest = latestUserMessages(request);
      if (latest.some((text) => /^t\d+ m(\d+)/.exec(text)?.[1] % CYCLE === CHILD_AT))
        return { tools: [{ name: "start_thread", args: { prompt: `task ${tasks++}` } }] };
      return latest.length > 0 && below(4) === 0
        ? { tools: [{ name: "bash", args: { command } }] }
        : { text: `answer ${answers++}` };
    };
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
        return Object.assign(thread, { name: `t${index}`, acknowledged: [first], plain, machines, movesBegun: 0 });
      }),
    );
    const injecting = injectFaults(system, machines, progress, faults, faultEvery, below, log);
    await Promise.all(threads.map((thread) => send(thread, messages / threadCount, progress, faults, below)));
    progress.isDone = true;
    await injecting;
    system.discord.intercept = null;
    // The Gateway keeps order, so when a last message is read, every edit and deletion before it has been received.
    for (const thread of threads) if (thread.plain) await thread.waitForReaction(thread.write("the end"), "✅");
    await waitUntilAtRest(system, threads);
    const verified = [verifyDelivery, verifyIsolation, verifyMoves, verifyChildren].map((verify) =>
      verify(system, threads),
    );
    return Object.assign({}, ...verified, faults);
  } finally {
    progress.isDone = true;
    await Promise.all(machines.map((machine) => machine.stop()));
    await system.stop();
  }
}

/** Every child has reported, every message has ended, and the edge has nothing left of any move. */
async function waitUntilAtRest(system, threads) {
  const isQuiet = async (thread) => (await system.probe(thread)).alarm === null && unread(thread) === 0;
  const haveChildrenReported = async (thread) => {
    const proposal = thread.channel.messages.find((message) => buttonsOf(message).includes("Do not start"));
    if (proposal) await thread.press(proposal, buttonsOf(proposal)[0]);
    const reported = new Set(thread.shown.flatMap((content) => /^> Child (\d+) /m.exec(content)?.[1] ?? []));
    return reported.size >= childRequestsOf(thread).length;
  };
  // A thread's last message can start a child, and a child's result starts a run.
  for (const thread of threads)
    await eventually(
      async () => (await isQuiet(thread)) && (await haveChildrenReported(thread)) && (await isQuiet(thread)),
    ).catch((cause) =>
      Promise.reject(
        new Error(`${thread.name} never came to rest:\n${thread.shown.slice(-30).join("\n---\n")}`, { cause }),
      ),
    );
  await eventually(async () => {
    const { rows } = await (await fetch(`${system.edge.url}/probe-hub`)).json();
    return !rows.some(({ tbl }) => ["moves", "move-pieces", "child-statuses"].includes(tbl));
  });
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
    if (number % CYCLE === MOVE_AT) thread.isMoveDue = true;
    if (thread.isMoveDue) await move(thread);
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

/** Does not wait for the move. One that is refused, as while a child runs or a machine is off, is tried again with the next message. */
async function move(thread) {
  const now = thread.shown.map((content) => /^✓ This thread is now on \W*(\w+)/.exec(content)?.[1]).findLast(Boolean);
  const other = thread.machines.find((machine) => (now ? machine.name !== now : !machine.has(thread)));
  if (!other) return;
  const response = await thread.command("move", { machine: other.name }).catch(() => null);
  if (!response?.original?.content.startsWith("Moving")) return;
  thread.movesBegun++;
  thread.isMoveDue = false;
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

async function injectFaults(system, machines, progress, faults, faultEvery, below, log) {
  const { gateway } = system.discord;
  const sessions = async () =>
    (await listCommandLines()).filter(
      ({ parent, command }) => machines.some(({ pid }) => pid() === parent) && command.includes("session-main"),
    );
  const signalSession = async (signal) => {
    const all = await sessions();
    const pid = all[below(all.length || 1)]?.pid;
    if (pid) sendSignal(pid, signal);
    return pid;
  };
  const thaw = async (pid) => (await sessions()).some((each) => each.pid === pid) && sendSignal(pid, "SIGCONT");
  const injectors = {
    workerKills() {
      const pid = machines[faults.workerKills % machines.length].pid();
      if (pid) sendSignal(pid, "SIGKILL");
    },
    sessionKills: () => signalSession("SIGKILL"),
    // Some thaw after a while. The others stay frozen until the supervisor's watchdog kills them.
    async sessionFreezes() {
      const pid = await signalSession("SIGSTOP");
      if (below(2)) setTimeout(() => void thaw(pid), below(2_000)).unref();
    },
    edgeRestarts: () => system.restartEdge(),
    socketCuts() {
      for (const { proxy } of machines) proxy.cut();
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
