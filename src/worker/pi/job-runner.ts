/** Carries out a session's jobs with the features' handlers, and uploads their files. */
import { mkdirSync, rmSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Job, JobType } from "../../protocol/contract.ts";
import type { JobFile } from "../../protocol/core-contract.ts";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";
import { FinalError } from "../../protocol/final-error.ts";
import { describeError } from "../../protocol/text.ts";
import {
  type FileContent,
  type FilteredContent,
  type JobContext,
  type OpenSession,
  waitForFolder,
} from "../feature-api/session.ts";
import { hideInFile, hideInText } from "../secrets/scan.ts";
import { describeUnknown, parseInput } from "../session/ipc.ts";
import type { ActivitySignal, JobOutput, PiListener } from "../session/pi-adapter.ts";
import { pieceCount } from "../session/recorded-events.ts";

async function filter(content: FileContent): Promise<FilteredContent> {
  if (typeof content === "string") {
    const hidden = await hideInText(content);
    return { content: hidden, hasHidden: () => hidden !== content };
  }
  if (!Buffer.isBuffer(content)) return content;
  const { bytes, hasHidden } = await hideInFile(content);
  return { content: bytes, hasHidden: () => hasHidden };
}

/** Checks the job's input, and calls its feature's handler. */
export async function runJob(job: Job, context: Omit<JobContext, "uploadFile">): Promise<JobOutput> {
  const [type, handle] = [context.features.jobs.get(job.kind), context.features.jobHandlers.get(job.kind)];
  if (!type || !handle) throw new Error(describeUnknown(job.kind));
  let upload: Buffer | null = null;
  const uploadFile = async (name: string, content: FileContent): Promise<JobFile> => {
    const filtered = await filter(content);
    // A copy stays on the machine, in case the file is too large or Discord refuses it.
    const path = join(context.workspace.home.files, context.workspace.threadId, name);
    mkdirSync(dirname(path), { recursive: true });
    // A sandboxed command may have left a symbolic link under this name.
    rmSync(path, { force: true });
    const file = await open(path, "wx+");
    try {
      await writeFile(file, filtered.content);
      const { size } = await file.stat();
      upload = size <= UPLOAD_LIMIT ? (await file.read(Buffer.alloc(size), 0, size, 0)).buffer : null;
      return { name, size, pieces: upload ? pieceCount(upload) : 0, path, hasHidden: filtered.hasHidden() };
    } finally {
      await file.close();
    }
  };
  const result = await handle(parseInput(job.kind, type.input, job), { ...context, uploadFile });
  return { name: job.kind, result, upload };
}

function needsReadyFolder({ runsCommands, waitsForRun, callsModel, removesFolder }: JobType): boolean {
  return runsCommands ?? (waitsForRun && !callsModel && !removesFolder);
}

/** The jobs that a session is carrying out: any number of side tasks, and at most one other. */
export class RunningJobs {
  readonly #open: OpenSession;
  readonly #signal: PiListener;
  readonly #beforeResult: () => void;
  #controller: AbortController | null = null;
  readonly #sideTasks = new Map<string, AbortController>();

  /** `beforeResult` is called when a job has ended in any way, before the driver hears of that. */
  constructor(session: OpenSession, signal: PiListener, beforeResult: () => void) {
    this.#open = session;
    this.#signal = signal;
    this.#beforeResult = beforeResult;
  }

  isSideTask(id: string): boolean {
    return this.#sideTasks.has(id);
  }

  start(id: string, job: Job): void {
    const { workspace, features, ask } = this.#open;
    const type = features.jobs.get(job.kind);
    const controller = new AbortController();
    const timeoutMs = workspace.record.project.approvalMinutes * 60_000;
    if (type?.isSideTask) this.#sideTasks.set(id, controller);
    else this.#controller = controller;
    const context: Omit<JobContext, "uploadFile"> = {
      ...this.#open,
      id,
      signal: controller.signal,
      ask: (question) => ask(question, { signals: [controller.signal], timeoutMs }),
      showOutput: (output) => this.#signal({ kind: "side-task-output", id, output }),
    };
    const run = (): Promise<JobOutput> => runJob(job, context);
    void (type && needsReadyFolder(type) ? this.#waitForFolder(context).then(run) : run())
      .finally(this.#beforeResult)
      .then(
        (output) => this.#signal({ kind: "handled", id, output }),
        (error: unknown) =>
          this.#signal({
            kind: "rejected",
            id,
            cause: describeError(error),
            ...(error instanceof FinalError && { isFinal: true }),
          }),
      )
      .then(() => {
        this.#sideTasks.delete(id);
        // A session that has lost its folder can close only when nothing runs there any more.
        if (type?.removesFolder && workspace.findProblem() !== null) this.stopSideTasks();
      });
  }

  async #waitForFolder({ signal, showOutput }: Pick<JobContext, "signal" | "showOutput">): Promise<void> {
    const show = (step: ActivitySignal): void => {
      if (step.kind === "tool-started") showOutput(`Waiting for ${step.subject}`);
    };
    await waitForFolder(this.#open, { signal, isPi: false, show });
    if (signal.aborted) throw new Error("it was stopped while it waited for the worktree's setup.");
  }

  /** Aborts the job that is not a side task. */
  abort(): void {
    this.#controller?.abort();
  }

  stopSideTask(id: string): void {
    this.#sideTasks.get(id)?.abort();
  }

  stopSideTasks(): void {
    for (const controller of this.#sideTasks.values()) controller.abort();
  }
}
