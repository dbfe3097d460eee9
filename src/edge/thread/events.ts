import { parseJobResult } from "../../protocol/jobs.ts";
import type { FinalState } from "../../protocol/message-state.ts";
import { notices } from "../render/notices.ts";
import { settle } from "./inbox.ts";
import { onRecovered } from "./recovery.ts";
import { beginTask, currentRun, endRun, finishTask } from "./run.ts";
import { say, sayAnswer, sayFile } from "./say.ts";
import type { ThreadState } from "./state.ts";
import { goOnIfInterruptedForNothing, onStopped } from "./stop.ts";
import { renderNotice } from "../render/answer.ts";
import { closeDialogs, onAsked } from "./dialogs.ts";
import { onReport, onUpload } from "./jobs.ts";
import { onAbout } from "./seat.ts";
import type { WorkerEvent } from "../../protocol/events.ts";

export function applyEvent(thread: ThreadState, event: WorkerEvent): void {
  if ("at" in event) thread.head.update({ position: event.at });
  switch (event.kind) {
    case "taken": {
      const message = thread.inbox.get(event.id);
      if (message?.state.kind !== "submitted") return;
      return thread.inbox.put(message.id, { ...message, state: { ...message.state, taken: true } });
    }
    case "read":
      // A replay has no `run-started`.
      thread.head.update({ run: { ...currentRun(thread), hasRead: true } });
      beginTask(thread, event.id);
      return settleSubmitted(thread, event.id, { kind: "read" });
    case "handled": {
      const message = thread.inbox.get(event.id);
      thread.head.update({ crashes: 0 });
      const job = (message?.job && parseJobResult(message.job.kind, event.result)) ?? undefined;
      if (message && job) onReport(thread, message, job.result);
      return settleUnread(thread, event.id, { kind: "handled", job });
    }
    case "failed":
      if (thread.inbox.get(event.id)?.kind === "wake") say(thread, notices.runFailed(event.cause));
      return settleUnread(thread, event.id, { kind: "failed", cause: event.cause });
    case "upload":
      return onUpload(thread, event);
    case "asked":
      return onAsked(thread, event.dialog, event.question);
    case "closed":
      return closeDialogs(thread, event.how, ({ number }) => number === event.dialog);
    case "handoff":
      thread.head.update({ isLent: event.active });
      return say(thread, event.active ? notices.lent : notices.back);
    case "session-info":
      return onAbout(thread, event.sessionInfo);
    case "notice":
      return renderNotice(event.text).forEach((body) => say(thread, body));
    case "folder-shared":
      return say(thread, notices.crowded(event.otherThreadId));
    case "answer":
      thread.activity = { ...thread.activity, draft: "" };
      return sayAnswer(thread, event);
    case "file":
      return sayFile(thread, event);
    case "run-started":
      currentRun(thread);
      return;
    case "run-ended":
      endRun(thread, event.outcome.kind, event.activity, event.usage);
      thread.head.update({ crashes: 0 });
      if (event.outcome.kind === "stopped") goOnIfInterruptedForNothing(thread);
      else finishTask(thread, event.outcome.kind === "failed" ? event.outcome.cause : null);
      return;
    case "compacting":
      return thread.head.update({ compacting: event.active });
    case "stopped":
      return onStopped(thread, event.requestNumber, event.kept);
    case "recovered":
      return onRecovered(thread, event.finished);
    case "warning":
      return say(thread, notices.warning(event.cause));
  }
}

/** It starts no run, so it may have been the last thing that the task was waiting for. */
function settleUnread(thread: ThreadState, id: string, state: FinalState): void {
  settleSubmitted(thread, id, state);
  if (!thread.head.value.run) finishTask(thread, null);
}

function settleSubmitted(thread: ThreadState, id: string, state: FinalState): void {
  const message = thread.inbox.get(id);
  if (message?.state.kind === "submitted") settle(thread, message, state);
}
