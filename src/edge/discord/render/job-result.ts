/** How a job's result is shown. Each job's file in `commands/` exports a `renderer` of this type. */
import type { JobFile, JobName, JobResult } from "../../../protocol/jobs.ts";
import { describeSize } from "../../../protocol/text.ts";
import type { MessageBody } from "./body.ts";
import { escapeLine, inlineCode } from "./format.ts";

export interface JobRenderer<Name extends JobName> {
  /** The last line of the job's receipt, which follows "✓". Escape all text from the result with `format.ts`. */
  status(result: JobResult<Name>): string;
  /** One or more messages to post in the thread as well. Only one of them can have the file. */
  post?(result: JobResult<Name>): JobPost | JobPost[] | null;
}

export interface JobPost {
  readonly body: MessageBody;
  /** The file that the worker sent with the result. `fallback` is the content to post if Discord refuses the file. */
  readonly file?: { readonly name: string; readonly fallback: string };
}

/** The last line of a message whose file differs from the one on the machine. */
export const HIDDEN_NOTE = "\n-# Secrets are hidden in the file.";

export function postWithFile(given: MessageBody, file: JobFile | null): JobPost {
  if (!file) return { body: given };
  const body = file.hasHidden ? { ...given, content: given.content + HIDDEN_NOTE } : given;
  const fallback = `${body.content}\n-# The file (${describeSize(file.size)}) could not be uploaded. It is at ${inlineCode(file.path, 250)}.`;
  return file.pieces > 0 ? { body, file: { name: file.name, fallback } } : { body: { ...body, content: fallback } };
}

/** `/model` and `/thinking` have the same result. */
export function describeModelSettings({ model, thinking }: JobResult<"model">): string {
  return `This thread uses ${escapeLine(model, 100)}, with thinking ${escapeLine(thinking, 20)}`;
}
