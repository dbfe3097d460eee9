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
import { PI_CLI, type Product, startBot, TILLER } from "../products.ts";
import { timeToModel } from "./latency.ts";

const BY_HAND = "git worktree add, npm ci and pi --mode rpc";
const LATENCY_MS = 100;

/** Has the model import a dependency in each task, and returns a function that gives the time at which that has ended. */
function scriptImports(harness: Harness): (text: string) => Promise<number> {
  const waiting = new Map<string, PromiseWithResolvers<number>>();
  harness.script = ({ messages }) => {
    const [text = "", last] = [messages.find(({ role }) => role === "user")?.text, messages.at(-1)];
    if (last?.role === "user") return { tools: [{ name: "bash", args: { command: IMPORT } }] };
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
  const plainScript = harness.script;
  const imported = scriptImports(harness);
  const importScript = harness.script;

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
    return ms;
  };
  const inTiller = async (): Promise<number> => {
    const text = `task ${++count}`;
    const [ended, startedAt] = [imported(text), performance.now()];
    return (await Promise.all([ended, server.turn(server.newThread(), text)]))[0] - startedAt;
  };
  /** Runs `use`, and then waits until another worktree is ready and the machine is at rest. */
  const thenRest = async <T>(use: () => Promise<T>): Promise<T> => {
    const listReady = (): string[] => globSync("prepared-*/prepared.json", { cwd: home.worktreeState });
    const [earlier] = listReady();
    const result = await use();
    await until(async () => listReady().some((file) => file !== earlier));
    await pause(SPARE_MS);
    return result;
  };
  const toModel = async (product: Product): Promise<number> => {
    const [text, { world }] = [`question ${++count}`, product.server.discord];
    const mention = (): unknown => product.server.write(world.general, `<@${world.bot.id}> ${text}`);
    [harness.script, product.server.latencyMs] = [plainScript, LATENCY_MS];
    const ms = await timeToModel(harness, product, text, mention);
    [harness.script, product.server.latencyMs] = [importScript, 0];
    return ms;
  };

  await thenRest(inTiller);
  await toModel(bot);
  const times: Record<string, number[]> = {};
  const add = (name: string, ms: number): void => void (times[name] ??= []).push(ms);
  for (let index = 0; index < scaled(3); index++) {
    add("ready", await thenRest(inTiller));
    add("by hand", await byHand());
    add("second", Math.max(...(await thenRest(() => Promise.all([inTiller(), inTiller()])))));
    writeFileSync(join(folder, "package-lock.json"), "\n", { flag: "a" });
    git(folder, "commit", "--quiet", "--all", "--message=Change the lockfile");
    add("changed", await thenRest(inTiller));
    add("request", await thenRest(() => toModel(tiller)));
    add("bot", await toModel(bot));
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
