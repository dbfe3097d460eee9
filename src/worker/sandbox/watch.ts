/** Reacts when a running sandbox's mounts stop enforcing its rules. */
import { ExposedPaths, type ListUncommitted } from "./exposed-paths.ts";
import type { RunningSandbox } from "./start.ts";

const CHECK_INTERVAL_MS = 200;

/** Tells the thread something. */
export type Warn = (cause: string) => void;

export class SandboxWatch {
  /** Why new commands need a new sandbox, although this one still runs the earlier ones. It is null until then. */
  retiredBecause: string | null = null;
  /** Resolves when the sandbox has ended, and nothing that it may have written to an exposed path is left there. */
  readonly done: Promise<void>;
  readonly #running: RunningSandbox;
  readonly #exposed: ExposedPaths;
  readonly #warn: Warn;
  #timer: NodeJS.Timeout | undefined;

  constructor(running: RunningSandbox, listUncommitted: ListUncommitted, warn: Warn) {
    this.#running = running;
    this.#exposed = new ExposedPaths(running.policy, listUncommitted);
    this.#warn = warn;
    running.launch.guard?.start(() => this.check());
    this.done = running.ended.then(() => this.#finish());
  }

  /** Ends or retires the sandbox if its rules have stopped holding. */
  check(): void {
    const { agent, launch } = this.#running;
    const changed = agent.endCause === null ? (launch.guard?.findChanges() ?? []) : [];
    if (changed.length === 0) return;
    const fatal = changed.find((path) => !this.#exposed.tolerate(path));
    const cause = `${fatal ?? changed[0]} was changed from outside`;
    if (fatal === undefined) return this.#retire(cause);
    const commands = agent.listCommands();
    agent.kill(cause);
    if (commands.length > 0)
      this.#warn(`The sandbox had to restart, because ${cause}. These ended: ${commands.join("; ")}`);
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
    if (this.retiredBecause === null) return;
    const names = this.#exposed.setAside(await this.#exposed.findForeignFiles(true).catch(() => []));
    if (names.length > 0)
      this.#warn(
        `While git changed the project's protected files, a command could write to them, and these are not as git has them. The commands were ended, and the files renamed so that nothing runs them: ${names.join(", ")}`,
      );
  }
}
