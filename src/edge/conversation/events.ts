/** What each of the worker's events changes. Every event is applied exactly once, in order. */
import type { SessionInfo, WorkerEvent } from "../../protocol/events.ts";
import type { FinalState } from "../../protocol/message-state.ts";
import { closeDialogs, openDialog } from "./dialogs.ts";
import { onRunEnded } from "./endings.ts";
import { settle } from "./inbox.ts";
import { onRecovered, onRewound } from "./recovery.ts";
import { ensureRunStarted } from "./runs.ts";
import { onStopped } from "./stop.ts";
import { beginTask, finishTask, reportSetback } from "./task.ts";
import type { ThreadContext } from "./thread.ts";
import { postAnswer, trackRunEnded } from "./tracking.ts";

export function applyEvent(thread: ThreadContext, event: WorkerEvent): void {
  const { inbox, runs, session } = thread;
  const { output } = thread.view;
  if ("at" in event) session.setPosition(event.at);
  const isInFile =
    event.kind === "read" || (session.value.knownEntries > 0 && (event.kind === "answer" || event.kind === "file"));
  if (isInFile) session.setKnownEntries(event.at[0]);
  switch (event.kind) {
    case "taken": {
      const message = inbox.get(event.id);
      return message && inbox.delivery.markTaken(message);
    }
    case "read":
      // When the session file is replayed after a crash, no `run-started` comes first.
      ensureRunStarted(thread);
      runs.amend({ hasRead: true, firstEntry: runs.current?.hasRead ? runs.current.firstEntry : event.at[0] });
      beginTask(thread, event.id);
      return settleIfSubmitted(thread, event.id, { kind: "read" });
    case "handled": {
      const message = inbox.get(event.id);
      if (event.isRepeat) return settleWithoutRun(thread, event.id, { kind: "read" });
      runs.setCrashes(0);
      const status =
        message?.job && event.result !== undefined
          ? thread.hooks.onJobResult(message, message.job, event.result)
          : undefined;
      return settleWithoutRun(thread, event.id, { kind: "handled", status, isStopped: event.isStopped });
    }
    case "failed": {
      const { id, cause, isFinal } = event;
      const message = inbox.get(id);
      if (message?.kind !== "system" || message.job)
        return settleWithoutRun(thread, id, { kind: "failed", cause, ...(isFinal && { isFinal }) });
      // A system message has no receipt to show the cause.
      trackRunEnded(thread, "unfinished", cause);
      settleIfSubmitted(thread, id, { kind: "failed", cause });
      return reportSetback(thread, { kind: "run-failed", cause, reason: "unfinished" });
    }
    case "upload":
      return output.addJobFilePiece(event.id, event.piece, event.base64);
    case "asked":
      return openDialog(thread, event.dialog, event.question);
    case "closed":
      return closeDialogs(thread, event.how, ({ number }) => number === event.dialog);
    case "handoff":
      session.setInTerminal(event.active);
      return output.postNotice(event);
    case "session-info":
      return onSessionInfo(thread, event.sessionInfo);
    case "notice":
      return output.postNotice({ kind: "extension-notice", text: event.text });
    case "session-name":
      // Only a thread in a channel has a name. A DM has none.
      if (thread.assignment.value.placement?.parentId) thread.view.channel.rename(event.name);
      return;
    case "at-capacity":
      return session.setAtCapacity(event.active, event);
    case "warning":
    case "folder-shared":
      return output.postNotice(event);
    case "feature":
      return thread.hooks.onEvent(event, null);
    case "feature-entry":
      return thread.hooks.onEvent(event, event.at);
    case "answer":
      runs.setActivity({ ...runs.activity, draft: "" });
      return postAnswer(thread, event);
    case "file":
      return output.addFilePiece(session.value.session, event);
    case "run-started":
      return ensureRunStarted(thread);
    case "run-ended":
      return onRunEnded(thread, event);
    case "rewound":
      return onRewound(thread, event.checkpoint, event.done);
    case "compacting":
      return session.setCompacting(event.active);
    case "stopped":
      return onStopped(thread, event.requestNumber, event.kept);
    case "recovered":
      return onRecovered(thread, event.finished);
  }
}

/** Posts the project and the branch once, if the machine has several projects or the thread has a worktree. */
function onSessionInfo({ session, assignment, hooks, view }: ThreadContext, sessionInfo: SessionInfo): void {
  const notice = { kind: "workspace", sessionInfo, machine: assignment.machineName } as const;
  const isWorthTelling = sessionInfo.hasWorktree || sessionInfo.hasOtherProjects;
  if (!session.value.sessionInfo && !hooks.introduce(notice) && isWorthTelling) view.output.postNotice(notice);
  session.setInfo(sessionInfo);
}

/** The message starts no run, so no `run-ended` will follow to end a task that was only waiting for it. */
function settleWithoutRun(thread: ThreadContext, id: string, state: FinalState): void {
  settleIfSubmitted(thread, id, state);
  if (!thread.runs.current) finishTask(thread);
}

function settleIfSubmitted(thread: ThreadContext, id: string, state: FinalState): void {
  const message = thread.inbox.get(id);
  if (message?.state.kind === "submitted") settle(thread, message, state);
}
