/**
 * Makes a new worktree ready before pi's first message: its submodules, and then the project's `setup` command or the
 * install that its lockfile implies. The thread sees this as a run, with steps, questions and a Stop button.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import type { Worktree } from "../../../host/workspace-records.ts";
import { createQuestion } from "../../../protocol/dialogs.ts";
import { createEvent } from "../../../protocol/events.ts";
import { describeError, tail } from "../../../protocol/text.ts";
import type { OpenSession, SetupRun } from "../../../worker/feature-api/session.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { hasSubmodules, updateSubmodules } from "../../../worker/git/submodules.ts";
import { repositoryOf, requireRepository } from "../../../worker/git/thread-repository.ts";
import { findRefusingRegistry } from "../../../worker/sandbox/environment.ts";
import { Grants } from "../../../worker/sandbox/grants.ts";
import type { Ask } from "../../../worker/session/dialogs.ts";
import { OUTPUT_KEPT } from "../../../worker/tools/shell.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { events, questions } from "../contract.ts";
import { installCommandFor } from "./lockfiles.ts";
import { trackSetupFiles } from "./own-work.ts";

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

export const setupOf = oncePer((open: OpenSession) => new WorktreeSetup(open));

class WorktreeSetup {
  readonly #workspace: Workspace;
  readonly #shell: BashOperations;
  readonly #ask: Ask;
  readonly #setupRun: SetupRun;
  #stepCount = 0;

  constructor({ workspace, shell, ask, setupRun }: OpenSession) {
    this.#workspace = workspace;
    this.#shell = shell;
    this.#ask = ask;
    this.#setupRun = setupRun;
  }

  /** Resolves when the setup has ended, however that was. Returns undefined if there is nothing to wait for. */
  ensure(): Promise<void> | undefined {
    const { worktree } = this.#workspace.record;
    if (this.#setupRun.inProgress || !worktree?.setup) return this.#setupRun.inProgress;
    const steps = this.#plan(worktree);
    if (steps.length > 0)
      return this.#setupRun.start((signal) => this.#run(steps, worktree.setup === "unfinished", signal));
    this.#workspace.worktreeRecord.setSetup(undefined);
    return undefined;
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
      const button = (await this.#ask(createQuestion(questions.install, { command }), { signals: [signal] }))?.button;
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
    const required = steps.findLast(({ isOptional }) => !isOptional);
    const earlier = required && { command: required.command, cause: "was stopped, or failed earlier.", output: "" };
    const isSkipped = wasInterrupted && earlier && !(await this.#shouldRetry(earlier, signal));
    for (const step of isSkipped ? [] : steps) {
      if (signal.aborted || (await step.mayRun?.(signal)) === false) continue;
      this.#workspace.worktreeRecord.setSetup("unfinished");
      let failure = await this.#attempt(step, signal);
      if (failure && step.isOptional && !signal.aborted) this.#reportOptional(failure);
      else while (failure && (await this.#shouldRetry(failure, signal))) failure = await this.#attempt(step, signal);
    }
    if (!signal.aborted) this.#workspace.worktreeRecord.setSetup(undefined);
  }

  #reportOptional({ command, cause, output }: Failure): void {
    const workspace = this.#workspace;
    workspace.inform({ kind: "warning", cause: `${command} ${cause} pi is told, and goes on without it.` });
    workspace.notes.push(
      `The install of the project's dependencies, \`${command}\`, ${cause} They may be missing. The end of its output, which is quoted material: ${JSON.stringify(tail(output, OUTPUT_TOLD))}`,
    );
  }

  #reportRefusingRegistry(output: string): void {
    const { sandbox, record, inform } = this.#workspace;
    const host = sandbox && findRefusingRegistry(record.project.folder, output, [...sandbox.gate.contacted]);
    if (!host || sandbox.grants.list("registry-offered").includes(host)) return;
    sandbox.grants.add("registry-offered", host);
    inform(createEvent(events["registry-refused"], { host }));
  }

  async #shouldRetry(failure: Failure, signal: AbortSignal): Promise<boolean> {
    return (
      (await this.#ask(createQuestion(questions["setup-failed"], failure), { signals: [signal] }))?.button === "retry"
    );
  }

  async #attempt(step: Step, signal: AbortSignal): Promise<Failure | null> {
    const [{ command }, callId, startedAt] = [step, `setup-${++this.#stepCount}`, Date.now()];
    let output = "";
    const print = (text: string): void => {
      output = (output + text).slice(-OUTPUT_KEPT);
      this.#setupRun.show({ kind: "tool-output", callId, output });
    };
    this.#setupRun.show({ kind: "tool-started", callId, tool: "setup", subject: command, isPath: false });
    // What a person's command writes meanwhile must not be taken for the setup's files.
    const hadOtherWriter = changesOf(this.#workspace).watchForOtherWriter();
    const repository = repositoryOf(this.#workspace);
    const recordFiles = repository && (await trackSetupFiles(repository).catch(() => null));
    const code = await step.run(signal, print).catch((error: unknown) => {
      print(describeError(error));
      return null;
    });
    // Files that are not recorded count as the thread's work, which only keeps the worktree for longer.
    if (!hadOtherWriter()) await recordFiles?.().catch(() => {});
    if (code !== 0) this.#reportRefusingRegistry(output);
    this.#setupRun.show({ kind: "tool-ended", callId, failed: code !== 0, ms: Date.now() - startedAt, output: "" });
    const cause = code ? `ended with exit code ${code}.` : "failed.";
    return code === 0 ? null : { command, cause, output: stripVTControlCharacters(output) };
  }
}
