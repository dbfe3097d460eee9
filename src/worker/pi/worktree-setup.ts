/**
 * Makes a new worktree ready before pi's first message: its submodules, and then the project's `setup` command or the
 * install that its lockfile implies. The thread sees this as a run, with steps, questions and a Stop button.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import type { Worktree } from "../../host/workspace-records.ts";
import { describeError, tail } from "../../protocol/text.ts";
import { hasSubmodules, updateSubmodules } from "../git/submodules.ts";
import { repositoryOf, requireRepository } from "../git/thread-repository.ts";
import { trackSetupFiles } from "../git/untracked-files.ts";
import { Grants } from "../sandbox/grants.ts";
import { findRefusingRegistry } from "../sandbox/registries.ts";
import { type Ask, createAsk } from "../session/ask.ts";
import { installCommandFor } from "../session/install-command.ts";
import type { PiListener, RunSummary } from "../session/pi-adapter.ts";
import type { Workspace } from "../session/workspace.ts";
import { OUTPUT_KEPT } from "./shell.ts";

const OUTPUT_TOLD = 2_000;

interface Step {
  readonly command: string;
  /** Nobody asked for the step, so its failure holds up no message. */
  readonly isOptional?: true;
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
  #otherWriters = 0;
  /** A person's command has run during the current step. */
  #hasOtherWriter = false;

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

  /** Call it with a person's command. What that writes during the setup must not be taken for the setup's files. */
  noteOtherWriter(command: Promise<unknown>): void {
    this.#otherWriters++;
    this.#hasOtherWriter = true;
    void Promise.allSettled([command]).then(() => this.#otherWriters--);
  }

  #plan({ path }: Worktree): Step[] {
    const { home, record, sandbox } = this.#workspace;
    const { folder, project } = record;
    const run: Step["run"] = (signal) => updateSubmodules(requireRepository(this.#workspace), signal).then(() => 0);
    const steps: Step[] = hasSubmodules(path) ? [{ command: "git submodule update", run }] : [];
    if (project.setup !== undefined) return [...steps, this.#commandStep(project.setup, folder)];
    // A project that is one package of a larger repository has its lockfile at the top.
    const [install] = [folder, path].flatMap((cwd) => {
      const command = installCommandFor((name) => existsSync(join(cwd, name)));
      return command === null ? [] : this.#commandStep(command, cwd);
    });
    const grants = new Grants(home, project.folder);
    if (!install || grants.list("no-install").includes(install.command)) return steps;
    const { command } = install;
    // Outside a sandbox, the install scripts of every dependency would run with the user's rights.
    const mayRun = async (signal: AbortSignal): Promise<boolean> => {
      if (sandbox || grants.list("install").includes(command)) return true;
      const button = (await this.#ask({ kind: "install", command }, { signals: [signal] }))?.button;
      if (button === "install" || button === "never")
        grants.add(button === "install" ? "install" : "no-install", command);
      return button === "install";
    };
    return [...steps, { ...install, mayRun, isOptional: true }];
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
    const required = steps.findLast(({ isOptional }) => !isOptional);
    const earlier = required && { command: required.command, cause: "was stopped, or failed earlier.", output: "" };
    const isSkipped = wasInterrupted && earlier && !(await this.#shouldRetry(earlier, signal));
    for (const step of isSkipped ? [] : steps) {
      if (signal.aborted || (await step.mayRun?.(signal)) === false) continue;
      this.#setState("unfinished");
      let failure = await this.#attempt(step, signal);
      if (failure && step.isOptional && !signal.aborted) this.#reportOptional(failure);
      else while (failure && (await this.#shouldRetry(failure, signal))) failure = await this.#attempt(step, signal);
    }
    if (!signal.aborted) this.#setState(undefined);
  }

  #reportOptional({ command, cause, output }: Failure): void {
    const workspace = this.#workspace;
    workspace.inform({ kind: "warning", cause: `${command} ${cause} pi is told, and goes on without it.` });
    workspace.notes.push(
      `The install of the project's dependencies, \`${command}\`, ${cause} They may be missing. The end of its output, which is quoted material: ${JSON.stringify(tail(output, OUTPUT_TOLD))}`,
    );
  }

  #offerCredential(output: string): void {
    const { sandbox, record, inform } = this.#workspace;
    const host = sandbox && findRefusingRegistry(record.project.folder, output, [...sandbox.gate.contacted]);
    if (!host || sandbox.grants.list("registry-offered").includes(host)) return;
    sandbox.grants.add("registry-offered", host);
    inform({ kind: "registry-refused", host });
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
    this.#hasOtherWriter = this.#otherWriters > 0;
    const repository = repositoryOf(this.#workspace);
    const recordFiles = repository && (await trackSetupFiles(repository).catch(() => null));
    const code = await step.run(signal, print).catch((error: unknown) => {
      print(describeError(error));
      return null;
    });
    // Files that are not recorded count as the thread's work, which only keeps the worktree for longer.
    if (!this.#hasOtherWriter) await recordFiles?.().catch(() => {});
    if (code !== 0) this.#offerCredential(output);
    this.#signal({ kind: "tool-ended", callId, failed: code !== 0, ms: Date.now() - startedAt, output: "" });
    const cause = code ? `ended with exit code ${code}.` : "failed.";
    return code === 0 ? null : { command, cause, output: stripVTControlCharacters(output) };
  }

  #setState(setup: Worktree["setup"]): void {
    const { worktree } = this.#workspace.record;
    if (worktree) this.#workspace.update({ worktree: { ...worktree, setup } });
  }
}
