/** Runs a one-line task in the scratch thread, by the same path as `tiller send`. */
import { isLocked } from "../../../host/lock.ts";
import { readWorkerStatus, type ThreadState } from "../../../host/worker-status.ts";
import { NO_MODEL } from "../../../protocol/settings.ts";
import { findAnswer } from "../../send/cli/api.ts";
import { type SendRequest, sentMessageSchema } from "../../send/contract.ts";
import { confirm } from "./assumptions.ts";
import { listMessages, type LiveRun, poll, printProgress, shortWaitMs, showsAnswer } from "./run.ts";

const TASK = "This is a connection test. Use no tools, and answer this and the next message with one word: pong";

export async function checkTask(run: LiveRun, threadId: string): Promise<void> {
  const { findings } = run;
  const answer = await findings.check("task", () => runTask(run, threadId));
  if (answer === null || !findings.isConfirmed("history")) return;
  await findings.check("answer", async () => {
    const limitMs = shortWaitMs(run);
    const isShown = async (): Promise<boolean> => showsAnswer(await listMessages(run, threadId, threadId), answer);
    confirm(
      await poll(run, limitMs, isShown, Boolean),
      `It was not there after ${limitMs / 1000} s: see the edge's log.`,
    );
  });
}

async function runTask(run: LiveRun, threadId: string): Promise<string> {
  const { home, edge, timeoutMs } = run;
  confirm(isLocked(home.workerLock), "No worker runs on this machine: run `tiller start` or `tiller worker`.");
  confirm(readWorkerStatus(home)?.model !== null, NO_MODEL);
  printProgress(`Running a one-line task on your model, for up to ${timeoutMs / 1000} s.`);
  const request: SendRequest = {
    key: "live-check",
    channelId: threadId,
    isThread: true,
    project: null,
    text: TASK,
    input: "",
  };
  const { id } = await edge.call("/messages", sentMessageSchema, request);
  const { outcome } = await poll(
    run,
    timeoutMs,
    () => edge.call(`/messages/${id}`, sentMessageSchema),
    (sent) => sent.outcome !== null,
  );
  confirm(
    outcome,
    `It had not ended after ${timeoutMs / 1000} s. ${describeDelay(readWorkerStatus(home)?.threads[threadId])}`,
  );
  confirm(outcome.kind === "done", `It did not succeed: ${outcome.cause || "it was stopped."}`);
  const answer = await findAnswer(home, threadId, id);
  confirm(answer.trim(), "The model's answer was empty.");
  return answer;
}

/** `state` is what the worker reports for the thread. */
function describeDelay(state: ThreadState | undefined): string {
  switch (state) {
    case "working":
      return "pi was still waiting for the model: try a longer --timeout.";
    case "asking":
      return "pi asked a question in the thread: answer it there next time.";
    case "needs-login":
      return NO_MODEL;
    case "queued":
    case "waiting":
      return "The worker had no room for it: stop another thread, or raise TILLER_MAX_SESSIONS.";
    default:
      return "The worker was not running it: see `tiller status` and `tiller logs`.";
  }
}
