/** What a new thread waits for with default settings, in a repository of 10,000 files that has this project's dependencies. */
import { globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { execa } from "execa";
import { differenceRow, ratioRow, round, type Row, summarize, type Summary } from "../figures.ts";
import { git } from "../fixtures.ts";
import { answerTo, type Harness, SPARE_MS, until } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { IMPORT, startNpmProject } from "../npm-project.ts";
import { PI_CLI, startBot, TILLER } from "../products.ts";
import { timeToModel } from "./latency.ts";

const BY_HAND = "git worktree add, npm ci and pi --mode rpc";
const LATENCY_MS = 100;

/** An install leaves hundreds of megabytes to be written to disk, which would slow the next sample. */
async function rest(): Promise<void> {
  await pause(SPARE_MS);
  await execa("sync");
}

/** Has the model import a dependency in each task, and returns a function that gives the time at which that has ended. */
function scriptImports(harness: Harness): (text: string) => Promise<number> {
  const waiting = new Map<string, PromiseWithResolvers<number>>();
  harness.script = ({ messages }) => {
    const [text = "", last] = [messages.find(({ role }) => role === "user")?.text, messages.at(-1)];
    if (last?.role === "user" && waiting.has(text)) return { tools: [{ name: "bash", args: { command: IMPORT } }] };
    if (last?.text.startsWith("imported")) waiting.get(text)?.resolve(performance.now());
    else waiting.get(text)?.reject(new Error(`The import failed: ${last?.text}`));
    return { text: answerTo(text) };
  };
  return (text) => {
    const ended = Promise.withResolvers<number>();
    waiting.set(text, ended);
    return ended.promise;
  };
}

export const newWorktree: Measure = async (harness, scaled) => {
  const { folder, root } = harness;
  const { tiller, env, checkOut } = await startNpmProject(harness, scaled(10_000));
  const bot = await startBot(harness);
  const { server, home } = tiller;
  const imported = scriptImports(harness);

  let count = 0;
  const byHand = async (): Promise<number> => {
    const [message, path] = [`task ${++count}`, join(root, `worktree-${count}`)];
    const [ended, startedAt] = [imported(message), performance.now()];
    await checkOut(path);
    const pi = execa(process.execPath, [PI_CLI, "--mode", "rpc"], { cwd: path, env, extendEnv: false, reject: false });
    pi.stdin.write(`${JSON.stringify({ type: "prompt", message })}\n`);
    const ms = (await ended) - startedAt;
    pi.stdin.end();
    await pi;
    await rest();
    return ms;
  };
  /** A mention in a channel starts the thread. */
  const inThread = async (): Promise<Record<"toModel" | "toImport", number>> => {
    const [text, { world }] = [`task ${++count}`, server.discord];
    const [asked, ended, answered] = [harness.asked(text), imported(text), server.answered(text)];
    const startedAt = performance.now();
    server.write(world.general, `<@${world.bot.id}> ${text}`);
    const [askedAt, endedAt] = await Promise.all([asked, ended, answered]);
    return { toModel: askedAt - startedAt, toImport: endedAt - startedAt };
  };
  const inTiller = async (): Promise<number> => (await inThread()).toImport;
  /** Runs `use`, and then waits until another worktree is ready and the machine is at rest. */
  const thenRest = async <T>(use: () => Promise<T>): Promise<T> => {
    const listReady = (): string[] => globSync("prepared-*/prepared.json", { cwd: home.worktreeState });
    const [earlier] = listReady();
    const result = await use();
    await until(async () => listReady().some((file) => file !== earlier));
    await rest();
    return result;
  };
  // The bot works in the project's folder, which has no dependencies.
  const inBot = (): Promise<number> => {
    const [text, { world }] = [`question ${++count}`, bot.server.discord];
    return timeToModel(harness, bot, text, () => bot.server.write(world.general, `<@${world.bot.id}> ${text}`));
  };

  for (const product of [tiller, bot]) product.server.latencyMs = LATENCY_MS;
  await thenRest(inTiller);
  await inBot();
  const times: Record<string, number[]> = {};
  const add = (name: string, ms: number): void => void (times[name] ??= []).push(ms);
  for (let index = 0; index < scaled(3); index++) {
    const { toModel, toImport } = await thenRest(inThread);
    add("request", toModel);
    add("ready", toImport);
    add("bot", await inBot());
    add("by hand", await byHand());
    add("second", Math.max(...(await thenRest(() => Promise.all([inTiller(), inTiller()])))));
    writeFileSync(join(folder, "package-lock.json"), "\n", { flag: "a" });
    git(folder, "commit", "--quiet", "--all", "--message=Change the lockfile");
    add("changed", await thenRest(inTiller));
  }
  const of = (name: string): Summary => summarize(times[name] ?? []);
  const against = (name: string): Record<string, Summary> => ({ [TILLER]: of(name), [BY_HAND]: of("by hand") });
  const factor = of("by hand").p50.value / of("ready").p50.value;
  const ready: Row = {
    measure: "A new thread with a worktree ready, to the end of a command that imports a dependency",
    result: `${round(factor)}x faster`,
    goal: { text: "10x faster", isMet: factor >= 10 },
    series: against("ready"),
  };
  return [
    ready,
    ratioRow("The same for a second thread at once", against("second"), 1.2),
    ratioRow("The same after a change of the lockfile", against("changed"), 1.2),
    differenceRow(
      `A new thread with a worktree ready, to the model's request, Discord ${LATENCY_MS} ms away`,
      { [TILLER]: of("request"), [bot.name]: of("bot") },
      500,
    ),
  ];
};
