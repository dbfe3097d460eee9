// A laptop with `tiller start`, first of a release and then of this checkout, and a desktop that joins after the upgrade.
import { rmSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { pairingCode } from "../compat/desktop.ts";
import { extractRelease } from "../compat/release.ts";
import { eventually, makeScratch } from "../support/basics.ts";
import { connectLaptop, laptopEnvironment } from "../support/laptop.ts";
import { respondTo } from "../support/triggers.ts";
import { Machine } from "./machine.ts";
import { CHECK, cloneProject, makeProject } from "./project.ts";

const RELEASE = "8195057";
const POLL_MS = 500;

/** Each is a machine's name, and how its program is ended. The first two replace every process of their machine. */
export const RESTARTS = [
  ["laptop", "SIGKILL"],
  ["desktop", "SIGKILL"],
  ["laptop", "worker killed"],
  ["laptop", "Ctrl-C"],
  ["desktop", "worker killed"],
  ["laptop", "SIGTERM"],
];

export class Installation {
  /** The release has ended, so this checkout runs every further command. */
  hasLeftRelease = false;
  /** Both machines have run this checkout. */
  isUpgraded = false;
  #harness;
  #release = extractRelease(RELEASE);
  #port;
  #restart = null;
  #uninterrupted = new Set();

  constructor(harness, port) {
    this.#harness = harness;
    this.#port = port;
    const scratch = makeScratch();
    harness.model.configure(scratch.agentDir);
    this.laptop = new Machine("laptop", harness, laptopEnvironment(harness, port));
    this.desktop = new Machine("desktop", scratch, { ...scratch.env, DISCORD_API_URL: harness.discord.url });
    this.machines = [this.laptop, this.desktop];
    makeProject(this.laptop.folder);
    cloneProject(this.laptop.folder, this.desktop.folder);
  }

  async startRelease() {
    // The release makes a worktree only if asked to.
    this.laptop.configure({ worktree: true });
    await this.#startLaptop(this.#release.command);
  }

  upgrade() {
    return this.#exclusively(async () => {
      await this.laptop.stop("Ctrl-C");
      this.hasLeftRelease = true;
      for (const machine of this.machines) machine.configure({ check: CHECK });
      const edgeUrl = await this.#startLaptop();
      this.desktop.start(["worker", "--edge", edgeUrl, "--code", await pairingCode(this.#harness)]);
      await this.#bothConnected();
      this.isUpgraded = true;
    });
  }

  restart(name, how) {
    return this.#exclusively(async () => {
      const machine = this[name];
      if (how === "worker killed") await machine.killWorker();
      else {
        await machine.stop(how);
        if (machine === this.laptop) await this.#startLaptop();
        else machine.start(["worker"]);
      }
      await this.#bothConnected();
    });
  }

  /** Keeps restarts away from work that one would end by design, such as a preview, or whose response the test needs. */
  async withoutRestart(work) {
    while (this.#restart) await this.#restart;
    const working = work();
    this.#uninterrupted.add(working);
    return working.finally(() => this.#uninterrupted.delete(working));
  }

  async stop() {
    await this.desktop.stop();
    await this.laptop.stop();
  }

  async dispose() {
    await this.stop();
    this.#release.remove();
    rmSync(this.desktop.root, { recursive: true, force: true });
  }

  #startLaptop(command) {
    this.laptop.start(["start"], command);
    return connectLaptop(this.#harness, this.laptop.program, this.#port);
  }

  #bothConnected() {
    return eventually(async () => {
      // The edge needs a moment to notice that a socket has closed.
      await pause(POLL_MS);
      return (await respondTo(this.#harness.general, "machine list")).match(/is connected/g)?.length === 2;
    });
  }

  async #exclusively(restart) {
    const { promise, resolve } = Promise.withResolvers();
    this.#restart = promise;
    try {
      await Promise.allSettled(this.#uninterrupted);
      await restart();
    } finally {
      this.#restart = null;
      resolve();
    }
  }
}
