/** What a turn and a resting thread would be billed, counted in the running edge. */
import { setTimeout as pause } from "node:timers/promises";
import type { Bill, Reading } from "../edge/bill.ts";
import { round, type Row } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { startTiller } from "../products.ts";
import { answerTo, type Server, type Stage, until } from "../stage.ts";

/** Cloudflare's free plan, for a day. An object counts as 128 MB, so 13,000 GB-s is this many seconds. */
const FREE = { requests: 100_000, rowsWritten: 100_000, rowsRead: 5_000_000, awakeMs: (13_000 / 0.128) * 1000 };
const DAY_MS = 86_400_000;
/** Discord is taken to be this far away, since an object is awake while it waits for a call. */
const DISCORD_DELAY_MS = 200;
const TOOLS = 10;

type Total = Omit<Bill, "previews">;

export async function readMeter(url: string, method: "GET" | "DELETE" = "GET"): Promise<Reading> {
  return (await fetch(`${url}/meter`, { method })).json() as Promise<Reading>;
}

export function objectsTotal({ bills: { Thread, Hub, Gateway } }: Reading): Bill {
  const sum = (key: keyof Bill): number => Thread[key] + Hub[key] + Gateway[key];
  return {
    requests: sum("requests"),
    previews: sum("previews"),
    rowsWritten: sum("rowsWritten"),
    rowsRead: sum("rowsRead"),
    awakeMs: sum("awakeMs"),
  };
}

/** Ten tools, each after a remark and printing all the while, then the answer. A step takes about `stepMs`. */
export function scriptTenTools(stage: Stage, stepMs: number): void {
  async function* slowly(text: string): AsyncIterable<string> {
    for (const letter of text) yield await pause(stepMs / 3 / text.length, letter);
  }
  const command = `for n in 1 2 3 4 5 6 7 8; do echo $n; sleep ${stepMs / 12_000}; done`;
  stage.script = ({ messages }) => {
    const start = messages.findLastIndex(({ role }) => role === "user");
    const done = messages.slice(start).filter(({ role }) => role === "tool").length;
    if (done === TOOLS) return { text: slowly(answerTo(messages[start]?.text ?? "")) };
    return { text: slowly(`Now for step ${done + 1}.`), tools: [{ name: "bash", args: { command } }] };
  };
}

function slowDown({ discord }: Server): void {
  const { interfere } = discord;
  discord.interfere = (call, serve) => pause(DISCORD_DELAY_MS).then(() => interfere?.(call, serve) ?? serve());
}

function turnsADay(turn: Total, standing: Total): number {
  const keys = Object.keys(FREE) as (keyof Total)[];
  return Math.floor(Math.min(...keys.map((key) => (FREE[key] - standing[key]) / turn[key])));
}

export const cost: Measure = async (stage, scaled) => {
  const [turnMs, restMs] = [scaled(60_000), scaled(90_000)];
  scriptTenTools(stage, turnMs / (TOOLS + 1 / 3));
  const rows = await Promise.all((["off", "on"] as const).map((gateway) => costWith(stage, gateway, restMs)));
  return rows.flat();
};

async function costWith(stage: Stage, gateway: "on" | "off", restMs: number): Promise<Row[]> {
  const { server, url } = await startTiller(stage, { entry: "metered", gateway });
  slowDown(server);
  const thread = server.newThread();
  const billed = async (work: () => Promise<unknown>): Promise<Reading> => {
    await readMeter(url, "DELETE");
    await work();
    await server.quiet(5 * DISCORD_DELAY_MS);
    // The Gateway's alarm never rests.
    await until(async () => (await readMeter(url)).restless <= (gateway === "on" ? 1 : 0));
    return readMeter(url);
  };
  const first = await billed(() => server.turn(thread, `first ${gateway}`));
  const text = `next ${gateway}`;
  const send = (): unknown => (gateway === "on" ? server.write(thread, text) : server.command(thread, "pi", text));
  const next = await billed(() => Promise.all([server.answered(text), send()]));
  const rest = await billed(() => pause(restMs));

  const resting = objectsTotal(rest);
  const daily = (key: keyof Total): number => Math.round((resting[key] * DAY_MS) / restMs);
  // The Gateway's outgoing socket keeps it awake all day, turn or no turn.
  const standing = {
    requests: daily("requests"),
    rowsWritten: daily("rowsWritten"),
    rowsRead: daily("rowsRead"),
    awakeMs: gateway === "on" ? DAY_MS : 0,
  };
  const turnRow = (which: string, reading: Reading): Row => {
    const total = objectsTotal(reading);
    const turn = { ...total, awakeMs: total.awakeMs - reading.bills.Gateway.awakeMs };
    const count = turnsADay(turn, standing);
    return {
      measure: `A one-minute turn with ten tools, ${which}, Gateway ${gateway}`,
      result: `${turn.requests} requests, ${turn.rowsWritten} rows, ${round(turn.awakeMs / 1000)} s awake: ${count.toLocaleString("en")} a day are free`,
      goal: gateway === "off" ? { text: "1,000 a day", isMet: count >= 1_000 } : null,
      data: reading.bills,
    };
  };
  const restRow: Row =
    gateway === "off"
      ? {
          measure: `A resting thread, for ${restMs / 1000} s`,
          result: `${resting.requests} requests, ${resting.rowsWritten} rows, ${rest.restless} alarms`,
          goal: { text: "none", isMet: resting.requests + resting.rowsWritten + rest.restless === 0 },
        }
      : {
          measure: "The Gateway itself, for a day",
          result: `about ${standing.requests} requests and ${standing.rowsWritten} rows; awake throughout`,
          goal: null,
        };
  return [turnRow("a thread's first", first), turnRow("a later one", next), restRow];
}
