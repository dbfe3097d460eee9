import type { JobResult } from "../../protocol/jobs.ts";
import { renderReport } from "../render/report.ts";
import { storeWake } from "./inbox.ts";
import { conflictText } from "./prompt.ts";
import { say } from "./say.ts";
import type { Letter, Message, ThreadState } from "./state.ts";
import type { WorkerEvent } from "../../protocol/events.ts";

export function onUpload(thread: ThreadState, { id, piece, base64 }: Extract<WorkerEvent, { kind: "upload" }>): void {
  const key = `job:${id}`;
  thread.outbox.stash(key, piece, base64);
  thread.head.update({ upload: { key, pieces: piece + 1 } });
}

/** The report that was to follow will not come. */
export function dropUpload(thread: ThreadState): void {
  thread.outbox.unstash(thread.head.value.upload);
  thread.head.update({ upload: null });
}

export function onReport(thread: ThreadState, message: Message, report: JobResult): void {
  const { upload } = thread.head.value;
  const post = renderReport(report);
  thread.head.update({ upload: null });
  if (post) say(thread, post.body, upload && post.file ? { ...upload, ...post.file, encoding: "base64" } : undefined);
  if (report.kind === "conflict") storeWake(thread, conflictText(report.base, report.files));
  if (report.kind === "forked") openFork(thread, message);
}

function openFork(thread: ThreadState, { id, author, job, wish }: Message): void {
  const { threadId, seat, wish: own } = thread.head.value;
  if (job?.kind !== "fork" || !seat || !wish?.parentId) return;
  const letter: Letter = {
    id,
    kind: "prompt",
    author,
    ...(job.prompt === ""
      ? { text: `Fork of ${own?.title ?? "a thread"}`, job: { kind: "open" } }
      : { text: job.prompt }),
    wish: {
      parentId: wish.parentId,
      target: { machineId: seat.machineId, project: null },
      origin: { kind: "fork", id },
    },
  };
  thread.forks.put(id, { letter, channelId: wish.parentId, reply: null, forkedFrom: threadId });
}
