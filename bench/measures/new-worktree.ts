/** What a new thread waits for with default settings, in a repository of 10,000 files that has this project's dependencies. */
import { copyFileSync, cpSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { execa } from "execa";
import { nameFor } from "../../src/host/home.ts";
import { PACKAGE_ROOT } from "../../src/host/package-files.ts";
import { differenceRow, ratioRow, round, type Row, summarize, type Summary } from "../figures.ts";
import { createRepository } from "../fixtures.ts";
import { answerTo, type Harness, until } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { startBot, startTiller, TILLER } from "../products.ts";
import { PI_CLI } from "./isolation.ts";
import { timeTurn } from "./latency.ts";
import { SPARE_MS } from "./waking.ts";

const BY_HAND = "git worktree add, npm ci and pi --mode rpc";
const IMPORT = `node -e 'import("hono").then(() => console.log("imported"))'`;
const LATENCY_MS = 100;
const IDENTITY = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"];

/** The dependencies are installed from the cache that installed this checkout's, so nothing is downloaded. */
async function createProject({ folder }: Harness, files: number): Promise<void> {
  mkdirSync(folder, { recursive: true });
  const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")) as object;
  // This project's own scripts need its source.
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  copyFileSync(join(PACKAGE_ROOT, "package-lock.json"), join(folder, "package-lock.json"));
  const { stdout: registry } = await execa("npm", ["config", "get", "registry"], { cwd: PACKAGE_ROOT });
  const settings = [`registry=${registry}`, "offline=true", "audit=false", "fund=false", "update-notifier=false"];
  writeFileSync(join(folder, ".npmrc"), `${settings.join("\n")}\n`);
  writeFileSync(join(folder, ".gitignore"), "node_modules/\n");
  createRepository(folder, files);
}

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
  await createProject(harness, scaled(10_000));
  const tiller = await startTiller(harness, { sandbox: "on", worktree: "on" });
  const bot = await startBot(harness);
  const { server, home } = tiller;
  // Both sides get the same warm cache.
  const cache = join(home.caches, nameFor(folder), "npm");
  cpSync(join(homedir(), ".npm", "_cacache"), join(cache, "_cacache"), { recursive: true });
  const plainScript = harness.script;
  const imported = scriptImports(harness);
  const importScript = harness.script;

  let count = 0;
  const byHand = async (): Promise<number> => {
    const [message, path] = [`task ${++count}`, join(root, `worktree-${count}`)];
    const [ended, startedAt] = [imported(message), performance.now()];
    const options = { cwd: path, env: { ...harness.env, npm_config_cache: cache }, extendEnv: false };
    await execa("git", ["worktree", "add", "--quiet", path], { cwd: folder });
    await execa("npm", ["ci"], options);
    const pi = execa(process.execPath, [PI_CLI, "--mode", "rpc"], { ...options, reject: false });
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
  const toModel = async (product: typeof bot | typeof tiller): Promise<number> => {
    const [text, { world }] = [`question ${++count}`, product.server.discord];
    const mention = (): unknown => product.server.write(world.general, `<@${world.bot.id}> ${text}`);
    [harness.script, product.server.latencyMs] = [plainScript, LATENCY_MS];
    const timing = await timeTurn(harness, product, text, mention);
    [harness.script, product.server.latencyMs] = [importScript, 0];
    return timing.toModel;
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
    await execa("git", [...IDENTITY, "commit", "--quiet", "--all", "--message", "Change the lockfile"], {
      cwd: folder,
    });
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
      { p50: 500 },
    ),
  ];
};
