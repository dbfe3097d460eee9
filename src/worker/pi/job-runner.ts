/** What a job's handler receives and returns, and the dispatcher that calls it. The handlers are in worker/jobs. */
import { mkdirSync, rmSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { AgentSession, BashOperations } from "@earendil-works/pi-coding-agent";
import type { Decision, Question } from "../../protocol/dialogs.ts";
import { type InfoEvent, UPLOAD_LIMIT } from "../../protocol/events.ts";
import type { Job, JobFile, JobInput, JobName, JobResult } from "../../protocol/jobs.ts";
import type { PiSchedule } from "../../protocol/pi-schedules.ts";
import { hideInFile, hideInText } from "../secrets/scan.ts";
import { pieceCount } from "../session/file-pieces.ts";
import type { JobOutput } from "../session/pi-adapter.ts";
import type { Workspace } from "../session/workspace.ts";

/** Content whose secrets its maker has hidden, because that takes knowledge of its format. */
export interface FilteredContent {
  readonly content: string | Buffer | AsyncIterable<string | Buffer>;
  /** It is called when all of the content has been read. */
  hasHidden(): boolean;
}

type FileContent = string | Buffer | FilteredContent;

export interface JobContext {
  /** The id of the job's message. */
  readonly id: string;
  /** The thread's pi session. */
  readonly session: AgentSession;
  /** The thread's record and folder. */
  readonly workspace: Workspace;
  /** Aborts when someone stops the thread. */
  readonly signal: AbortSignal;
  /**
   * Sends a file with the result, which must contain the returned value. A job can send one file. Secrets are hidden in
   * text, and a binary file is sent as it is.
   */
  readonly uploadFile: (name: string, content: FileContent) => Promise<JobFile>;
  /** The files that hold credentials, which are never sent. */
  readonly secretFiles: readonly string[];
  readonly inform: (event: InfoEvent) => void;
  /** Asks in the thread. The question is withdrawn when someone stops the thread. */
  readonly ask: (question: Question) => Promise<Decision | null>;
  /** Shows the end of `output` in a side task's receipt. */
  readonly showOutput: (output: string) => void;
  /** Asks the edge what pi has scheduled in this thread. */
  readonly listSchedules: () => Promise<PiSchedule[]>;
  /** Runs a command where pi's bash tool would. */
  readonly shell: BashOperations;
}

/**
 * Carries out one job. Return text whole: on the way to the edge, secrets are hidden in it, and it is then shortened
 * to the limits of the result's schema. If the handler throws, the job fails and its receipt shows the error's message.
 */
export type JobHandler<Name extends JobName> = (
  input: JobInput<Name>,
  context: JobContext,
) => JobResult<Name> | Promise<JobResult<Name>>;

/** The shape of worker/jobs/index.ts: one module for each job of the job table. */
type JobModules = { readonly [Name in JobName]: { readonly handle: JobHandler<Name> } };

export type JobRunner = <Name extends JobName>(
  job: Job<Name>,
  context: Omit<JobContext, "uploadFile">,
) => Promise<JobOutput>;

async function filter(content: FileContent): Promise<FilteredContent> {
  if (typeof content === "string") {
    const hidden = await hideInText(content);
    return { content: hidden, hasHidden: () => hidden !== content };
  }
  if (!Buffer.isBuffer(content)) return content;
  const { bytes, hasHidden } = await hideInFile(content);
  return { content: bytes, hasHidden: () => hasHidden };
}

export function createJobRunner(modules: JobModules): JobRunner {
  return async (job, context) => {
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
    const result = await modules[job.kind].handle(job, { ...context, uploadFile });
    return { name: job.kind, result, upload };
  };
}
