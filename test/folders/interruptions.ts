// Lets a sequence crash a session between any two of the programs that it starts. A crashed session's code never goes on,
// so none of its `catch` or `finally` blocks run. Import this before any of the product's modules.
import { AsyncLocalStorage } from "node:async_hooks";
import { registerHooks } from "node:module";

const current = new AsyncLocalStorage();
const NEVER = new Promise(() => {});
const running = new Set();

const ADDITIONS = {
  "git/run.ts": (source) =>
    source
      .replace(
        'import { execa } from "execa";',
        `import { launch as execa } from "${import.meta.resolve("./launcher.ts")}";`,
      )
      .replace("export async function runProgram(", "async function runProgramNow(") +
    "\nexport const runProgram = (...args) => globalThis.aroundProgram(() => runProgramNow(...args));",
  "git/repository-lock.ts": (source) => `${source}\nglobalThis.releaseLocks = () => lastInLine.clear();`,
  // The cache of git's settings lasts for one step of a sequence, however long that takes. The programs that a step starts
  // then do not depend on the machine's speed, and no session waits for a read that a crashed session began.
  "git/user-settings.ts": (source) =>
    `${source.replace("performance.now()", "0")}\nglobalThis.forgetGitSettings = () => (latest = undefined);`,
};

registerHooks({
  load(url, context, next) {
    const loaded = next(url, context);
    const add = ADDITIONS[url.split("/src/worker/")[1]];
    return add ? { ...loaded, source: add(String(loaded.source)) } : loaded;
  },
});

globalThis.aroundProgram = async (run) => {
  const life = current.getStore();
  if (life && life.programsLeft-- === 0) life.crash();
  if (life?.isOver) return NEVER;
  const result = run();
  running.add(result);
  await Promise.allSettled([result]);
  running.delete(result);
  return life?.isOver ? NEVER : result;
};

/** Resolves when no program is running, also none that a session started in the background. */
export async function programsEnded() {
  do {
    await Promise.allSettled(running);
    await new Promise(setImmediate);
  } while (running.size > 0);
}

export const CRASHED = Symbol("crashed");

/** The life of one session process. */
export class Life {
  isOver = false;
  programsLeft = Infinity;
  #crashed = Promise.withResolvers();

  crash() {
    this.isOver = true;
    this.#crashed.resolve(CRASHED);
  }

  /** Resolves to `CRASHED` if the session crashes first. */
  async run(work) {
    globalThis.forgetGitSettings();
    const result = await Promise.race([current.run(this, work), this.#crashed.promise]);
    await programsEnded();
    if (this.isOver) globalThis.releaseLocks();
    return this.isOver ? CRASHED : result;
  }
}
