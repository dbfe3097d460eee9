/** Reacts when a running sandbox's mounts stop enforcing its rules. */
import { ExposedPaths, type ListUncommitted } from "./exposed-paths.ts";
import type { RunningSandbox } from "./start.ts";
import { WatchedPaths } from "./watched-paths.ts";

const CHECK_INTERVAL_MS = 200;
/** A change to a protected path is noticed within this time, unless the system has run out of file watches. */
const NOTICE_MS = 500;

/** Tells the thread something. */
export type Warn = (cause: string) => void;

export class SandboxWatch {
  /** Why new commands need a new sandbox, although this one still runs the earlier ones. It is null until then. */
  retiredBecause: string | null = null;
  /** Resolves when the sandbox has ended, and nothing that it may have written to an exposed path is left there. */
  readonly done: Promise<void>;
  readonly #running: RunningSandbox;
  readonly #exposed: ExposedPaths;
  readonly #watched: WatchedPaths;
  readonly #warn: Warn;
  #timer: NodeJS.Timeout | undefined;

  constructor(running: RunningSandbox, listUncommitted: ListUncommitted, warn: Warn) {
    this.#running = running;
    this.#exposed = new ExposedPaths(running.policy, listUncommitted);
    this.#watched = new WatchedPaths(running.policy);
    this.#warn = warn;
    running.launch.guard?.start(() => this.check());
    this.done = running.ended.then(() => this.#finish());
  }

  /** Ends or retires the sandbox if its rules have stopped holding. */
  check(): void {
    const { agent, launch } = this.#running;
    const changed = agent.endCause === null ? (launch.guard?.findChanges() ?? []) : [];
    if (changed.length === 0) return;
    const fatal = changed.find((path) => !this.#tolerate(path));
    const cause = `the protected path ${fatal ?? changed[0]} was changed`;
    if (fatal === undefined) return this.#retire(cause);
    const commands = agent.listCommands();
    agent.kill(cause);
    if (commands.length > 0)
      this.#warn(`The sandbox had to restart, because ${cause}. These ended: ${commands.join("; ")}`);
  }

  #tolerate(path: string): boolean {
    if (!this.#watched.has(path)) return this.#exposed.tolerate(path);
    if (this.#watched.isAccepted(path)) return true;
    const isUsers =
      this.#watched.isUsersToCreate(path) &&
      (this.#running.agent.wasIdleFor(NOTICE_MS) || this.#exposed.tolerate(path));
    if (isUsers) this.#watched.accept(path);
    return isUsers;
  }

  #retire(cause: string): void {
    if (this.retiredBecause !== null) return;
    this.retiredBecause = cause;
    const { agent } = this.#running;
    const poll = async (): Promise<void> => {
      const foreign = await this.#exposed.findForeignFiles(false).catch(() => []);
      if (foreign.length > 0) agent.kill(`${foreign[0]} was changed while it was not protected`);
      else if (agent.isIdle) agent.kill(cause);
      else this.#timer = setTimeout(() => void poll(), CHECK_INTERVAL_MS);
    };
    void poll();
  }

  async #finish(): Promise<void> {
    clearTimeout(this.#timer);
    this.#running.launch.guard?.stop();
    const foreign = this.retiredBecause === null ? [] : await this.#exposed.findForeignFiles(true).catch(() => []);
    const names = [...this.#exposed.setAside(foreign), ...this.#watched.putBack()];
    if (names.length > 0)
      this.#warn(
        `A command may have written files that git or pi runs outside the sandbox. They were renamed so that nothing runs them: ${names.join(", ")}. If they are yours, rename them back.`,
      );
  }
}
