// Many messages through real workerd and real pi while things break. It judges from pi's files and the threads.
import { setTimeout as pause } from "node:timers/promises";
import { eventually, historyOf, latestWords } from "../support/basics.ts";
import { seeded } from "../support/random.ts";
import { startSystem } from "../support/system.ts";

/** A sender waits while its thread has this many unread, as a person would. */
const BACKLOG = 8;

const DISCORD_FAULTS = [
  () => Response.json({ message: "Slow down", retry_after: 0.1, global: false }, { status: 429 }),
  () => new Response("<h1>Error 1015</h1>", { status: 429, headers: { "retry-after": "0.2" } }),
  () => new Response("", { status: 503 }),
  (serve) => serve().then(() => new Response("", { status: 502 })),
];

export async function runChaos({ messages, threads: threadCount, faultEvery, seed, log = () => {} }) {
  const below = seeded(seed);
  const system = await startSystem({ withHooks: false, pool: { idleMs: 2_000, size: 100 } });
  const faults = { workerKills: 0, edgeRestarts: 0, socketCuts: 0, discordFailures: 0 };
  try {
    system.requests = null;
    let answers = 0;
    system.script = (request) =>
      latestWords(request).length > 0 && below(4) === 0
        ? { tools: [{ name: "bash", args: { command: "sleep 0.05" } }] }
        : { text: `answer ${answers++}` };
    system.discord.interfere = (_call, serve) => {
      if (below(20) > 0) return serve();
      faults.discordFailures++;
      return DISCORD_FAULTS[below(DISCORD_FAULTS.length)](serve);
    };

    const threads = await Promise.all(
      Array.from({ length: threadCount }, async (_, index) => {
        const thread = await system.general.open(`t${index} m0`);
        return Object.assign(thread, { name: `t${index}`, acknowledged: [`t${index} m0`] });
      }),
    );
    const progress = { sent: threadCount, isDone: false };
    const breaking = breakThings(system, progress, faults, faultEvery, below, log);
    await Promise.all(threads.map((thread) => send(thread, messages / threadCount, progress, faults, below)));
    progress.isDone = true;
    await breaking;
    system.discord.interfere = null;
    for (const thread of threads)
      await eventually(async () => (await system.probe(thread)).alarm === null && unread(thread) === 0);
    return { ...judge(system, threads), ...faults };
  } finally {
    await system.stop();
  }
}

function unread(thread) {
  return thread.channel.messages.slice(-100).filter(({ content }) => content.includes("-# ⏳")).length;
}

async function send(thread, count, progress, faults, below) {
  for (let number = 1; thread.acknowledged.length < count; number++) {
    await pause(below(60));
    await eventually(() => unread(thread) < BACKLOG);
    const text = `${thread.name} m${number}`;
    const { edgeRestarts } = faults;
    // While the edge is down, Discord tells the person that the application did not respond.
    const receipt = await thread.say(text).catch(() => null);
    if (!receipt) continue;
    // A deferral is no acknowledgement: the receipt that replaces it is.
    await eventually(() => receipt.content !== "" || faults.edgeRestarts > edgeRestarts);
    if (!receipt.content.includes("\n-# ")) continue;
    thread.acknowledged.push(text);
    progress.sent++;
  }
}

async function breakThings(system, progress, faults, faultEvery, below, log) {
  const breakers = {
    workerKills: () => system.killWorker(),
    edgeRestarts: () => system.restartEdge(),
    socketCuts: () => system.proxy.cut(),
  };
  const names = Object.keys(breakers);
  for (let round = below(3); ; round++) {
    const due = progress.sent + faultEvery / 2 + below(faultEvery);
    while (progress.sent < due && !progress.isDone) await pause(5);
    if (progress.isDone) return;
    const name = names[round % names.length];
    await breakers[name]();
    faults[name]++;
    log(`${progress.sent} sent: ${name} ${faults[name]}`);
  }
}

function judge(system, threads) {
  const tally = { acknowledged: 0, read: 0, failedAndTold: 0, answers: 0, lost: 0, doubled: 0, reordered: 0 };
  const compare = (expected, actual) => {
    const [wanted, got] = [new Set(expected), new Set(actual)];
    tally.lost += expected.filter((text) => !got.has(text)).length;
    tally.doubled += actual.length - got.size;
    const inOrder = expected.filter((text) => got.has(text));
    tally.reordered += [...got].filter((text) => wanted.has(text)).filter((text, at) => text !== inOrder[at]).length;
  };
  for (const thread of threads) {
    const history = historyOf(system.home, thread.id);
    const read = history
      .filter(({ role, text }) => role === "user" && /^t\d+ m\d+$/.test(text))
      .map(({ text }) => text);
    const withStatus = (status) =>
      thread.shown.flatMap((content) => new RegExp(`^> (.*)\\n-# ${status}`, "m").exec(content)?.[1] ?? []);
    const failed = withStatus("⚠ Failed: the worker stopped");
    compare(
      thread.acknowledged.filter((text) => !failed.includes(text)),
      read,
    );
    // Receipts and history must agree both ways, and no thread may hold another's words.
    compare(read.toSorted(), withStatus("✓ Read by pi").toSorted());
    tally.doubled += read.filter((text) => failed.includes(text) || !text.startsWith(`${thread.name} `)).length;
    tally.lost += withStatus("✓ Read by pi").filter((text) => !read.includes(text)).length;

    const answers = history.filter(({ stopReason }) => stopReason === "stop").map(({ text }) => text);
    compare(
      answers,
      thread.shown.filter((content) => content.startsWith("answer ")),
    );
    tally.acknowledged += thread.acknowledged.length;
    tally.read += thread.acknowledged.filter((text) => read.includes(text)).length;
    tally.failedAndTold += thread.acknowledged.filter((text) => failed.includes(text)).length;
    tally.answers += answers.length;
  }
  return { ...tally, refusedByDiscord: system.discord.world.violations };
}
