/** What the Thread does when a job has been carried out. Most results are only shown. */
import { type CompletedJob, parseJobResult } from "../../protocol/jobs.ts";
import { goOn } from "./endings.ts";
import { storeSystemMessage } from "./inbox.ts";
import type { InboxMessage, MessageContent } from "./message.ts";
import { conflictText } from "./prompt.ts";
import type { ThreadContext } from "./thread.ts";

/** Returns the parsed result, for the message's receipt. */
export function completeJob(thread: ThreadContext, message: InboxMessage, result: unknown): CompletedJob | undefined {
  if (!message.job || result === undefined) return undefined;
  const { output } = thread.view;
  const job = parseJobResult(message.job.kind, result);
  if (!job) {
    output.discardJobFile();
    output.postNotice({
      kind: "warning",
      cause: "The command was carried out, but the worker sent a result that cannot be shown.",
    });
    return undefined;
  }
  output.postJobResult(job);
  if (job.name === "merge" && job.result.kind === "conflict")
    storeSystemMessage(thread, conflictText(job.result.base, job.result.files));
  // Another model may have no usage limit.
  if (job.name === "drop" || (job.name === "model" && thread.runs.value.pausedUntil !== null)) goOn(thread);
  if ((job.name === "commit" || job.name === "pull-request") && job.result.kind !== "diff")
    thread.landing.setProposal(null);
  if (job.name === "fork") openFork(thread, message);
  return job;
}

/** The worker has saved a copy of the history under the job's id. The new thread starts from that copy. */
function openFork(thread: ThreadContext, { id, author, job, placement }: InboxMessage): void {
  const { assignment, placement: own } = thread.assignment.value;
  if (job?.kind !== "fork" || !assignment || !placement?.parentId) return;
  const { parentId } = placement;
  const firstMessage: MessageContent = {
    id,
    kind: "prompt",
    author,
    ...(job.prompt === ""
      ? { text: `Fork of ${own?.title ?? "a thread"}`, job: { kind: "open" } }
      : { text: job.prompt }),
    placement: { parentId, target: { machineId: assignment.machineId, project: null }, origin: { kind: "fork", id } },
  };
  thread.forks.put(id, { firstMessage, channelId: parentId, reply: null, forkedFrom: thread.channel.value.threadId });
}
