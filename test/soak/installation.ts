// One home, and the `tiller start` that runs on it: first a release, and after the upgrade this checkout.
import { join } from "node:path";
import { extractRelease } from "../compat/release.ts";
import { freePort } from "../support/basics.ts";
import { connectLaptop, laptopEnvironment } from "../support/laptop.ts";
import { spawnTiller } from "../support/program.ts";
import { makeRepo, writeFiles } from "../support/repo.ts";
import { listOwnProcesses } from "./processes.ts";

const RELEASE = "52bb2e4";

export class Installation {
  isUpgraded = false;
  /** Every `tiller start` so far. The last one is the current one. */
  programs = [];
  #harness;
  #release = extractRelease(RELEASE);
  #port;
  #restart = null;
  #uninterrupted = new Set();

  constructor(harness) {
    this.#harness = harness;
    for (const name of ["default", "unsandboxed"]) makeRepo(join(harness.root, name));
  }

  get program() {
    return this.programs.at(-1);
  }

  async start() {
    const harness = this.#harness;
    this.#port ??= await freePort();
    const path = join(harness.root, "default");
    // The release makes a worktree only if asked to. It has no sandbox, and refuses a setting that it does not know.
    const projects = this.isUpgraded
      ? [{ path }, { path: join(harness.root, "unsandboxed"), sandbox: false }]
      : [{ path, worktree: true }];
    writeFiles(harness.home, { "settings.json": JSON.stringify({ projects }) });
    const command = this.isUpgraded ? undefined : this.#release.command;
    this.programs.push(spawnTiller(["start"], laptopEnvironment(harness, this.#port), { command }));
    await connectLaptop(harness, this.program, this.#port);
  }

  /** Runs another `tiller` command on the same home, and returns its exit code. */
  run(args, input) {
    return spawnTiller(args, laptopEnvironment(this.#harness, this.#port), { input }).ended;
  }

  /** `how` is "upgrade", or one of `RESTARTS`. */
  async restart(how) {
    const { promise, resolve } = Promise.withResolvers();
    this.#restart = promise;
    try {
      await Promise.allSettled(this.#uninterrupted);
      if (how === "worker killed") {
        const worker = (await listOwnProcesses(this.program.pid)).find(({ role }) => role === "worker");
        process.kill(worker.pid, "SIGKILL");
        return;
      }
      if (how === "SIGTERM") this.program.kill();
      else process.kill(-this.program.pid, how === "SIGKILL" ? "SIGKILL" : "SIGINT");
      await this.program.exited;
      if (how === "upgrade") this.isUpgraded = true;
      await this.start();
    } finally {
      this.#restart = null;
      resolve();
    }
  }

  /** Keeps restarts away from a command whose response the test cannot do without, such as a hook's secret. */
  async withoutRestart(work) {
    while (this.#restart) await this.#restart;
    const working = work();
    this.#uninterrupted.add(working);
    return working.finally(() => this.#uninterrupted.delete(working));
  }

  async stop() {
    if (this.program && !this.program.hasEnded) {
      this.program.kill();
      await this.program.exited;
    }
    this.#release.remove();
  }
}

export const RESTARTS = ["SIGKILL", "worker killed", "Ctrl-C", "SIGTERM"];
