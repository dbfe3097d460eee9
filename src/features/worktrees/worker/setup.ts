/**
 * Sets a worktree up beside pi's run. pi reads and answers meanwhile, and whatever runs a command or writes waits. People
 * see the setup as a step of the run that waits for it, and are asked about it only then.
 */
import { stripVTControlCharacters } from "node:util";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { createQuestion } from "../../../protocol/dialogs.ts";
import { createEvent } from "../../../protocol/events.ts";
import { describeError, tail } from "../../../protocol/text.ts";
import type { FolderUser } from "../../../worker/feature-api/session.ts";
import { requireRepository } from "../../../worker/git/thread-repository.ts";
import { findRefusingRegistry } from "../../../worker/sandbox/environment.ts";
import { Grants } from "../../../worker/sandbox/grants.ts";
import type { Ask } from "../../../worker/session/dialogs.ts";
import type { ActivitySignal } from "../../../worker/session/pi-adapter.ts";
import { OUTPUT_KEPT } from "../../../worker/tools/shell.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { events, questions } from "../contract.ts";
import { protectOwnFiles, restoreOwnFiles } from "./saved-files.ts";
import { planSetup, type SetupStep } from "./setup-steps.ts";
import { SAVED_FILES, trackSetupFiles } from "./untracked-files.ts";

const OUTPUT_TOLD = 2_000;

interface Failure {
  readonly command: string;
  readonly cause: string;
  readonly output: string;
}

type Steps = readonly SetupStep[];

type SetupState =
  | { readonly kind: "idle" }
  /** `checkedOut` resolves when no step is left that reading must wait for. */
  | {
      readonly kind: "running";
      readonly controller: AbortController;
      readonly checkedOut: Promise<void>;
      readonly ended: Promise<void>;
    }
  /** Outside a sandbox, the install scripts of every dependency would run with the user's rights. */
  | { readonly kind: "needs-permission"; readonly step: SetupStep }
  | { readonly kind: "failed"; readonly failure: Failure; readonly toRetry: Steps; readonly toGoOn: Steps };

interface SetupPorts {
  readonly shell: BashOperations;
  readonly ask: Ask;
  /** Every step has ended, and none has failed. */
  readonly onSuccess: () => void;
}

export class WorktreeSetup {
  readonly #workspace: Workspace;
  readonly #ports: SetupPorts;
  readonly #waiting = new Set<FolderUser>();
  #state: SetupState = { kind: "idle" };
  /** What a run has yet to show of the steps so far. */
  #unshown: ActivitySignal[] = [];
  #asking: Promise<void> | undefined;
  #stepCount = 0;

  constructor(workspace: Workspace, ports: SetupPorts) {
    this.#workspace = workspace;
    this.#ports = ports;
  }

  get isRunning(): boolean {
    return this.#state.kind === "running";
  }

  /** Starts the setup if it is due. Returns a promise if reading has to wait for a part of it. */
  start(): Promise<void> | undefined {
    const status = this.#workspace.record.worktree?.setup;
    const { kind } = this.#state;
    if (status && (kind === "idle" || (kind === "failed" && status === "pending"))) {
      const steps = planSetup(this.#workspace);
      const required = status === "unfinished" ? steps.findLast((step) => step.kind !== "install") : undefined;
      const failure = required && { command: required.command, cause: "was stopped, or failed earlier.", output: "" };
      if (failure) this.#begin(steps, async () => ({ kind: "failed", failure, toRetry: steps, toGoOn: [] }));
      else this.#run(steps);
    }
    return this.#state.kind === "running" ? this.#state.checkedOut : undefined;
  }

  /** Resolves when `user` can go ahead or is stopped. */
  async waitFor(user: FolderUser): Promise<void> {
    const { signal, isPi } = user;
    const stopped = Promise.withResolvers<void>();
    const onAbort = (): void => stopped.resolve(isPi ? this.#abort() : undefined);
    signal?.addEventListener("abort", onAbort);
    if (isPi) for (const step of this.#unshown.splice(0)) user.show(step);
    else if (this.isRunning) for (const step of this.#unshown) user.show(step);
    this.#waiting.add(user);
    try {
      void this.start();
      for (let state = this.#state; state.kind !== "idle" && !signal?.aborted; state = this.#state) {
        if (state.kind === "running") await Promise.race([state.ended, stopped.promise]);
        else if (isPi) await (this.#asking ??= this.#askAbout(state, signal).finally(() => (this.#asking = undefined)));
        else break;
      }
    } finally {
      this.#waiting.delete(user);
      signal?.removeEventListener("abort", onAbort);
    }
  }

  /** Ends a setup that nobody needs now. It starts again, with no question, when someone does. */
  async postpone(): Promise<void> {
    if (!this.isRunning) return;
    await this.#abort();
    if (this.#workspace.record.worktree?.setup) this.#workspace.worktreeRecord.setSetup("pending");
  }

  async #abort(): Promise<void> {
    if (this.#state.kind !== "running") return;
    this.#state.controller.abort();
    await this.#state.ended;
    this.#unshown = [];
  }

  async #askAbout(
    state: Extract<SetupState, { kind: "needs-permission" | "failed" }>,
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const question =
      state.kind === "failed"
        ? createQuestion(questions["setup-failed"], state.failure)
        : createQuestion(questions.install, { command: state.step.command });
    const button = (await this.#ports.ask(question, { signals: [signal] }))?.button;
    if (signal?.aborted || this.#state !== state) return;
    if (state.kind === "failed")
      return this.#run(button === "retry" ? state.toRetry : state.toGoOn, button !== "retry");
    if (button === "install" || button === "never")
      this.#grants.add(button === "install" ? "install" : "no-install", state.step.command);
    this.#run(button === "install" ? [state.step] : [], button !== "install");
  }

  get #grants(): Grants {
    return new Grants(this.#workspace.home, this.#workspace.record.project.folder);
  }

  #run(steps: Steps, hasFailed: boolean = false): void {
    this.#begin(steps, (signal, onCheckedOut) => this.#runSteps(steps, hasFailed, signal, onCheckedOut));
  }

  /** Whatever comes next, the files that a crash has left saved are put back first. */
  #begin(steps: Steps, work: (signal: AbortSignal, onCheckedOut: () => void) => Promise<SetupState>): void {
    const { warn } = this.#workspace;
    const [controller, checkedOut] = [new AbortController(), Promise.withResolvers<void>()];
    const ended = restoreOwnFiles(requireRepository(this.#workspace), warn)
      .catch((error: unknown) => warn(`The files in ${SAVED_FILES} could not be put back: ${describeError(error)}`))
      .then(() => work(controller.signal, checkedOut.resolve))
      .catch((error: unknown): SetupState => {
        const failure = { command: steps.at(-1)?.command ?? "", cause: "failed.", output: describeError(error) };
        return { kind: "failed", failure, toRetry: steps, toGoOn: [] };
      })
      .then((state) => void (this.#state = state))
      .finally(checkedOut.resolve);
    this.#state = { kind: "running", controller, checkedOut: checkedOut.promise, ended };
  }

  async #runSteps(
    steps: Steps,
    hasFailed: boolean,
    signal: AbortSignal,
    onCheckedOut: () => void,
  ): Promise<SetupState> {
    const { sandbox, worktreeRecord } = this.#workspace;
    let isClean = !hasFailed;
    for (const [index, step] of steps.entries()) {
      if (step.kind !== "submodules") onCheckedOut();
      if (step.kind === "install" && !sandbox && !this.#grants.list("install").includes(step.command))
        return { kind: "needs-permission", step };
      worktreeRecord.setSetup("unfinished");
      const failure = await this.#attempt(step, signal);
      if (signal.aborted) return { kind: "idle" };
      if (!failure) continue;
      if (step.kind !== "install")
        return { kind: "failed", failure, toRetry: steps.slice(index), toGoOn: steps.slice(index + 1) };
      this.#reportFailedInstall(failure);
      isClean = false;
    }
    worktreeRecord.setSetup(undefined);
    if (isClean) this.#ports.onSuccess();
    return { kind: "idle" };
  }

  #reportFailedInstall({ command, cause, output }: Failure): void {
    this.#workspace.warn(`${command} ${cause} pi is told, and goes on without it.`);
    this.#workspace.notes.push(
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

  #show(step: ActivitySignal): void {
    for (const user of this.#waiting) user.show(step);
    if ([...this.#waiting].some(({ isPi }) => isPi)) return;
    // Each `tool-output` has all of the output that is kept.
    if (this.#unshown.at(-1)?.kind === "tool-output") this.#unshown.pop();
    this.#unshown.push(step);
  }

  async #attempt(step: SetupStep, signal: AbortSignal): Promise<Failure | null> {
    const [{ command }, callId, startedAt] = [step, `setup-${++this.#stepCount}`, Date.now()];
    let output = "";
    const print = (text: string): void => {
      output = (output + text).slice(-OUTPUT_KEPT);
      this.#show({ kind: "tool-output", callId, output });
    };
    this.#show({ kind: "tool-started", callId, tool: "setup", subject: command, isPath: false });
    // What a person's command writes meanwhile must not be taken for the setup's files.
    const hadOtherWriter = changesOf(this.#workspace).watchForOtherWriter();
    const repository = requireRepository(this.#workspace);
    const recordFiles = await trackSetupFiles(repository, { isCommand: step.kind !== "submodules" }).catch(() => null);
    const run = (): Promise<number | null> => step.run(this.#ports.shell, signal, print);
    const code = await (step.kind === "submodules" ? run() : protectOwnFiles(this.#workspace, run)).catch(
      (error: unknown) => {
        print(describeError(error));
        return null;
      },
    );
    // Files that are not recorded count as the thread's work, which only keeps the worktree for longer.
    if (!hadOtherWriter()) await recordFiles?.().catch(() => {});
    if (code !== 0) this.#reportRefusingRegistry(output);
    const ms = Date.now() - startedAt;
    this.#show({ kind: "tool-ended", callId, failed: code !== 0, ms, output: "", wasAwaited: true });
    const cause = code ? `ended with exit code ${code}.` : "failed.";
    return code === 0 ? null : { command, cause, output: stripVTControlCharacters(output) };
  }
}
