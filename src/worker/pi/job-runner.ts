/** What a job's handler receives and returns, and the dispatcher that calls it. The handlers are in worker/jobs. */
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";
import type { Job, JobFile, JobInput, JobName, JobResult } from "../../protocol/jobs.ts";
import { pieceCount } from "../session/file-pieces.ts";
import type { JobOutput } from "../session/pi-adapter.ts";
import type { Workspace } from "../session/workspace.ts";

export interface JobContext {
  /** The id of the job's message. */
  readonly id: string;
  /** The thread's pi session. */
  readonly session: AgentSession;
  /** The thread's record and folder. */
  readonly workspace: Workspace;
  /** Aborts when someone stops the thread. */
  readonly signal: AbortSignal;
  /** Sends a text file with the result, which must contain the returned value. A job can send one file. */
  readonly uploadFile: (name: string, text: string) => Promise<JobFile>;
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

/** `prepareFile` hides the secrets in a file's text. */
export function createJobRunner(modules: JobModules, prepareFile: (text: string) => Promise<Buffer>): JobRunner {
  return async (job, context) => {
    let upload: Buffer | null = null;
    const uploadFile = async (name: string, text: string): Promise<JobFile> => {
      const bytes = await prepareFile(text);
      // A copy stays on the machine, in case the file is too large or Discord refuses it.
      const path = join(context.workspace.home.files, context.workspace.threadId, name);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, bytes);
      upload = bytes.length <= UPLOAD_LIMIT ? bytes : null;
      return { name, size: bytes.length, pieces: upload ? pieceCount(upload) : 0, path };
    };
    const result = await modules[job.kind].handle(job, { ...context, uploadFile });
    return { name: job.kind, result, upload };
  };
}
