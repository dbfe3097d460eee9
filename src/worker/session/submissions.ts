/**
 * Decides what pi gets for a submission: a prompt with its attachments, a command that bypasses the model, or nothing.
 */
import type { JobTable } from "../../protocol/contract.ts";
import type { Submit } from "../../protocol/frames.ts";
import type { Image } from "../../protocol/steering.ts";
import { describeUnknown } from "./ipc.ts";
import type { Download, PiAdapter } from "./pi-adapter.ts";

const COMMAND_INTERRUPTED = "the worker stopped while it had this command, which may have run. It was not run again.";
const NO_SUCH_COMMAND = "pi has no such skill, template or command here. Pick one from the list that /run shows.";

/** True for a job or an extension's command, which runs at once, and never enters pi's queue or history. */
export function bypassesModel(pi: PiAdapter, { job, isInvocation, text }: Submit): boolean {
  return job !== null || (isInvocation && pi.invocationKind(text) === "command");
}

/** Returns the cause with which the submission must fail, or null if pi may have it. */
export function refusalOf(pi: PiAdapter, jobs: JobTable, message: Submit): string | null {
  const { job, isInvocation, text, isRetry } = message;
  const type = job && jobs.get(job.kind);
  if (job && !type) return describeUnknown(job.kind);
  if (isRetry && (type ? !type.isRepeatable : bypassesModel(pi, message))) return COMMAND_INTERRUPTED;
  return isInvocation && pi.invocationKind(text) === null ? NO_SUCH_COMMAND : null;
}

interface PromptContent {
  /** Empty if the message had only attachments, and none of them could be downloaded. */
  readonly text: string;
  readonly images: Image[];
  /** Sentences that tell the message's author which attachments could not be used. */
  readonly problems: string[];
}

/**
 * Combines a message's text and its attachments into the prompt that pi receives. `textOnlyModel` is the name of the
 * session's model if that model cannot see images.
 */
export function buildPromptContent(
  text: string,
  downloads: readonly Download[],
  textOnlyModel: string | null,
): PromptContent {
  const notes: string[] = [];
  const images: Image[] = [];
  const problems: string[] = [];
  for (const download of downloads) {
    const name = JSON.stringify(download.name);
    if ("problem" in download) {
      problems.push(`The attachment ${name} could not be used: ${download.problem}`);
      notes.push(`The attachment ${name} could not be downloaded.`);
      continue;
    }
    notes.push(`The attachment ${name} is saved at ${download.path}`);
    if (download.image && textOnlyModel === null) images.push(download.image);
    else if (download.image)
      problems.push(`${textOnlyModel} has no vision, so pi was only told where ${name} is saved.`);
  }
  const isEmpty = text === "" && downloads.every((download) => "problem" in download);
  return { text: isEmpty ? "" : [text, notes.join("\n")].filter(Boolean).join("\n\n"), images, problems };
}
