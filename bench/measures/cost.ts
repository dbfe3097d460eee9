/** What a turn and an idle thread would be billed, counted in the running edge. */
import { setTimeout as pause } from "node:timers/promises";
import type { Channel } from "../../src/playground/discord/world.ts";
import type { Usage, Reading } from "../edge/usage.ts";
import { round, type Row } from "../figures.ts";
import { createRepository } from "../fixtures.ts";
import type { Measure } from "../measure.ts";
import { startTiller } from "../products.ts";
import { answerTo, type Harness, type Server, until } from "../harness.ts";

/** Cloudflare's free plan, for a day. An object counts as 128 MB, so 13,000 GB-s is this many seconds. */
const FREE = { requests: 100_000, rowsWritten: 100_000, rowsRead: 5_000_000, awakeMs: (13_000 / 0.128) * 1000 };
const DAY_MS = 86_400_000;
/** The assumed latency of Discord. It affects the cost, because an object is billed while it waits for a call. */
const DISCORD_DELAY_MS = 200;
const TOOLS = 10;
/** One heartbeat of the Gateway, so that its count does not depend on when the wait begins. */
const IDLE_MS = 41_250;
/** The worker closes a session that has been idle for 30 minutes. This is shorter, but the objects hibernate as they do then. */
const CLOSED_AFTER_MS = 15_000;

type Total = Omit<Usage, "previews" | "alarms">;

export async function readMeter(url: string, method: "GET" | "DELETE" = "GET"): Promise<Reading> {
  return (await fetch(`${url}/meter`, { method })).json() as Promise<Reading>;
}

export function objectsTotal({ usages: { Thread, Hub, Gateway } }: Reading): Usage {
  const sum = (key: keyof Usage): number => Thread[key] + Hub[key] + Gateway[key];
  return {
    requests: sum("requests"),
    previews: sum("previews"),
    alarms: sum("alarms"),
    rowsWritten: sum("rowsWritten"),
    rowsRead: sum("rowsRead"),
    awakeMs: sum("awakeMs"),
  };
}

/** Scripts ten tool calls that stream text and output throughout, then the answer. A step takes about `stepMs`. */
export function scriptTenTools(harness: Harness, stepMs: number): void {
  async function* slowly(text: string): AsyncIterable<string> {
    for (const letter of text) yield await pause(stepMs / 3 / text.length, letter);
  }
  const command = `for n in 1 2 3 4 5 6 7 8; do echo $n; sleep ${stepMs / 12_000}; done`;
  harness.script = ({ messages }) => {
    const start = messages.findLastIndex(({ role }) => role === "user");
    const done = messages.slice(start).filter(({ role }) => role === "tool").length;
    if (done === TOOLS) return { text: slowly(answerTo(messages[start]?.text ?? "")) };
    return { text: slowly(`Now for step ${done + 1}.`), tools: [{ name: "bash", args: { command } }] };
  };
}

function turnsADay(turn: Total, baseline: Total): number {
  const keys = Object.keys(FREE) as (keyof Total)[];
  return Math.floor(Math.min(...keys.map((key) => (FREE[key] - baseline[key]) / turn[key])));
}

export const cost: Measure = async (harness, scaled) => {
  const [turnMs, idleMs] = [scaled(60_000), scaled(IDLE_MS)];
  createRepository(harness.folder, 100);
  scriptTenTools(harness, turnMs / (TOOLS + 1 / 3));
  // It begins later, so that its start does not slow down the first turns.
  const closing = pause(turnMs / 2).then(() => costOfClosing(harness));
  const rows = await Promise.all(
    (["off", "on"] as const).map((gateway) => costWith(harness, gateway, idleMs, closing)),
  );
  return rows.flat();
};

/** The answer to a task that took over a minute also mentions its author, so it is not matched whole. */
function answered(server: Server, text: string): Promise<unknown> {
  const channels = (): Channel[] => [...server.discord.world.channels.values()];
  return server.shows(() =>
    channels().some(({ messages }) => messages.some(({ content }) => content.includes(answerTo(text)))),
  );
}

/** The Gateway has no part in this. */
async function costOfClosing(harness: Harness): Promise<Reading> {
  const { server, url } = await startTiller(harness, {
    entry: "metered",
    gateway: "off",
    pool: { idleMs: CLOSED_AFTER_MS },
  });
  const settle = async (): Promise<void> => {
    await server.quiet(5 * DISCORD_DELAY_MS);
    await until(async () => (await readMeter(url)).activeObjects === 0);
  };
  await Promise.all([answered(server, "only"), server.command(server.newThread(), "pi", "only")]);
  await settle();
  await readMeter(url, "DELETE");
  await until(async () => (await readMeter(url)).usages.Hub.rowsWritten > 0);
  await settle();
  return readMeter(url);
}

async function costWith(
  harness: Harness,
  gateway: "on" | "off",
  idleMs: number,
  closing: Promise<Reading>,
): Promise<Row[]> {
  const { server, url } = await startTiller(harness, { entry: "metered", gateway });
  server.latencyMs = DISCORD_DELAY_MS;
  const { world } = server.discord;
  const measureUsage = async (work: () => Promise<unknown>): Promise<Reading> => {
    await readMeter(url, "DELETE");
    await work();
    await server.quiet(5 * DISCORD_DELAY_MS);
    // The Gateway object always has an alarm set.
    await until(async () => (await readMeter(url)).activeObjects <= (gateway === "on" ? 1 : 0));
    return readMeter(url);
  };
  const measureTurn = (text: string, send: (text: string) => unknown): Promise<Reading> =>
    measureUsage(() => Promise.all([answered(server, text), send(text)]));
  let thread = server.newThread();
  let starterId = thread.id;
  const command = (text: string): unknown => server.command(thread, "pi", text);
  const mention = (text: string): unknown => (starterId = server.write(world.general, `<@${world.bot.id}> ${text}`).id);
  const first = await measureTurn("first", gateway === "on" ? mention : command);
  // A new thread gets the id of the message that it starts from.
  thread = world.channel(starterId);
  const next = await measureTurn("next", gateway === "on" ? (text) => server.write(thread, text) : command);
  const idle = await measureUsage(() => pause(idleMs));

  const idleUsage = objectsTotal(idle);
  const daily = (key: keyof Total): number => Math.round((idleUsage[key] * DAY_MS) / idleMs);
  // The Gateway's outgoing socket keeps it awake all day, even when there is no turn.
  const baseline = {
    requests: daily("requests"),
    rowsWritten: daily("rowsWritten"),
    rowsRead: daily("rowsRead"),
    awakeMs: gateway === "on" ? DAY_MS : 0,
  };
  const withoutGatewayTime = (reading: Reading): Total => {
    const total = objectsTotal(reading);
    return { ...total, awakeMs: total.awakeMs - reading.usages.Gateway.awakeMs };
  };
  const turnRow = (which: string, reading: Reading): Row => {
    const turn = withoutGatewayTime(reading);
    const count = turnsADay(turn, baseline);
    return {
      measure: `A one-minute turn with ten tools, ${which}, Gateway ${gateway}`,
      result: `${turn.requests} requests, ${turn.rowsWritten} rows, ${round(turn.awakeMs / 1000)} s awake: ${count.toLocaleString("en")} a day are free`,
      goal: { text: "3,000 a day", isMet: count >= 3_000 },
      data: reading.usages,
    };
  };
  const [opened, closed] = [withoutGatewayTime(first), objectsTotal(await closing)];
  const both = { ...opened };
  for (const key of Object.keys(FREE) as (keyof Total)[]) both[key] += closed[key];
  const singleTurns = turnsADay(both, baseline);
  const closingRow: Row = {
    measure: `Closing a thread's session, Gateway ${gateway}`,
    result: `${closed.requests} requests, ${closed.rowsWritten} rows: ${singleTurns.toLocaleString("en")} threads of one turn a day are free`,
    goal: { text: "3,000 a day", isMet: singleTurns >= 3_000 },
    data: (await closing).usages,
  };
  const idleRow: Row =
    gateway === "off"
      ? {
          measure: `An idle thread, for ${idleMs / 1000} s`,
          result: `${idleUsage.requests} requests, ${idleUsage.rowsWritten} rows, ${idle.activeObjects} alarms`,
          goal: { text: "none", isMet: idleUsage.requests + idleUsage.rowsWritten + idle.activeObjects === 0 },
        }
      : {
          measure: "The Gateway itself, for a day",
          result: `about ${baseline.requests} requests and ${baseline.rowsWritten} rows; awake throughout`,
          goal: null,
        };
  return [turnRow("a thread's first", first), turnRow("a later one", next), closingRow, idleRow];
}
