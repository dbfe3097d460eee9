/**
 * Makes a new worktree ready before pi's first message: its submodules, and then the project's `setup` command or the
 * install that its lockfile implies. The thread sees this as a run, with steps, questions and a Stop button.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import type { Worktree } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { hasSubmodules, updateSubmodules } from "../git/submodules.ts";
import { Grants } from "../sandbox/grants.ts";
import { type Ask, createAsk } from "../session/ask.ts";
import { installCommandFor } from "../session/install-command.ts";
import type { PiListener, RunSummary } from "../session/pi-adapter.ts";
import type { Workspace } from "../session/workspace.ts";
import { OUTPUT_KEPT } from "./shell.ts";

interface Step {
  readonly command: string;
  /** Resolves to false if the step is to be left out. */
  mayRun?(signal: AbortSignal): Promise<boolean>;
  /** Resolves to the exit code. */
  run(signal: AbortSignal, print: (text: string) => void): Promise<number | null>;
}

interface Failure {
  readonly command: string;
  readonly cause: string;
  readonly output: string;
}

export class WorktreeSetup {
  readonly #workspace: Workspace;
  readonly #shell: BashOperations;
  readonly #signal: PiListener;
  readonly #onEnded: (summary: RunSummary) => void;
  readonly #ask: Ask;
  #running: { readonly controller: AbortController; readonly ended: Promise<void> } | null = null;
  #stepCount = 0;

  constructor(workspace: Workspace, shell: BashOperations, signal: PiListener, onEnded: (summary: RunSummary) => void) {
    this.#workspace = workspace;
    this.#shell = shell;
    this.#signal = signal;
    this.#onEnded = onEnded;
    this.#ask = createAsk(signal);
  }

  get isRunning(): boolean {
    return this.#running !== null;
  }

  /** Resolves when the setup has ended, however that was. Returns undefined if there is nothing to wait for. */
  ensure(): Promise<void> | undefined {
    const { worktree } = this.#workspace.record;
    if (this.#running || !worktree?.setup) return this.#running?.ended;
    const steps = this.#plan(worktree);
    if (steps.length === 0) {
      this.#setState(undefined);
      return undefined;
    }
    const controller = new AbortController();
    const ended = Promise.resolve()
      .then(() => this.#run(steps, worktree.setup === "unfinished", controller.signal))
      .finally(() => {
        this.#running = null;
        this.#onEnded({ outcome: { kind: controller.signal.aborted ? "stopped" : "done" }, usage: null });
      });
    this.#running = { controller, ended };
    return ended;
  }

  abort(): void {
    this.#running?.controller.abort();
  }

  #plan({ path }: Worktree): Step[] {
    const { home, record } = this.#workspace;
    const { folder, project } = record;
    const steps = hasSubmodules(path) ? [this.#submodulesStep(path)] : [];
    if (project.setup !== undefined) return [...steps, this.#commandStep(project.setup, folder)];
    // A project that is one package of a larger repository has its lockfile at the top.
    const [install] = [folder, path].flatMap((cwd) => {
      const command = installCommandFor((name) => existsSync(join(cwd, name)));
      return command === null ? [] : this.#commandStep(command, cwd);
    });
    const grants = new Grants(home, project.folder);
    if (!install || grants.list("no-install").includes(install.command)) return steps;
    const { command } = install;
    const mayRun = async (signal: AbortSignal): Promise<boolean> => {
      if (grants.list("install").includes(command)) return true;
      const button = (await this.#ask({ kind: "install", command }, { signals: [signal] }))?.button;
      if (button === "install" || button === "never")
        grants.add(button === "install" ? "install" : "no-install", command);
      return button === "install";
    };
    return [...steps, { ...install, mayRun }];
  }

  #submodulesStep(root: string): Step {
    return {
      command: "git submodule update",
      async run(signal, print) {
        const missing = await updateSubmodules(root, signal);
        if (missing.length === 0) return 0;
        print(
          `Not checked out: ${missing.join(", ")}. Run "git submodule init" in the project's folder on the machine.`,
        );
        return 1;
      },
    };
  }

  #commandStep(command: string, cwd: string): Step {
    return {
      command,
      run: async (signal, print) =>
        (await this.#shell.exec(command, cwd, { signal, onData: (data) => print(data.toString()) })).exitCode,
    };
  }

  async #run(steps: readonly Step[], wasInterrupted: boolean, signal: AbortSignal): Promise<void> {
    this.#signal({ kind: "changed" });
    const earlier = { command: steps.at(-1)?.command ?? "", cause: "was stopped, or failed earlier.", output: "" };
    for (const step of wasInterrupted && !(await this.#shouldRetry(earlier, signal)) ? [] : steps) {
      if (signal.aborted || (await step.mayRun?.(signal)) === false) continue;
      this.#setState("unfinished");
      let failure = await this.#attempt(step, signal);
      while (failure && (await this.#shouldRetry(failure, signal))) failure = await this.#attempt(step, signal);
    }
    if (!signal.aborted) this.#setState(undefined);
  }

  async #shouldRetry(failure: Failure, signal: AbortSignal): Promise<boolean> {
    return (await this.#ask({ kind: "setup-failed", ...failure }, { signals: [signal] }))?.button === "retry";
  }

  async #attempt(step: Step, signal: AbortSignal): Promise<Failure | null> {
    const [{ command }, callId, startedAt] = [step, `setup-${++this.#stepCount}`, Date.now()];
    let output = "";
    const print = (text: string): void => {
      output = (output + text).slice(-OUTPUT_KEPT);
      this.#signal({ kind: "tool-output", callId, output });
    };
    this.#signal({ kind: "tool-started", callId, tool: "setup", subject: command, isPath: false });
    const code = await step.run(signal, print).catch((error: unknown) => {
      print(describeError(error));
      return null;
    });
    this.#signal({ kind: "tool-ended", callId, failed: code !== 0, ms: Date.now() - startedAt, output: "" });
    const cause = code ? `ended with exit code ${code}.` : "failed.";
    return code === 0 ? null : { command, cause, output: stripVTControlCharacters(output) };
  }

  #setState(setup: Worktree["setup"]): void {
    const { worktree } = this.#workspace.record;
    if (worktree) this.#workspace.update({ worktree: { ...worktree, setup } });
  }
}
