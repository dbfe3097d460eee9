/** `start_thread` and `merge_thread`. Neither waits for a child, so a parent that waits has no run and needs no process. */
import { randomInt } from "node:crypto";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TObject, TString } from "typebox";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { sdk } from "../../../worker/pi/sdk.ts";
import { hasSecret } from "../../../worker/secrets/scan.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { type MergeResult, UNCONFIRMED_LIMIT } from "../contract.ts";
import { findUnansweredRequest, REQUEST_ENTRY_TYPE, type RequestEntry } from "./entries.ts";
import { type MergeContext, mergeThread } from "./merge.ts";
import { isChild, saveStart } from "./start.ts";
import type { ChildCalls } from "./supervisor.ts";

type ToolContext = Omit<MergeContext, "signal">;

/** This is plain JSON Schema, because loading a second copy of TypeBox would add to every session's time and memory. */
function oneText<Name extends string>(name: Name, schema: object): TObject<Record<Name, TString>> {
  const parameters = { type: "object", required: [name], properties: { [name]: { type: "string", ...schema } } };
  return parameters as unknown as TObject<Record<Name, TString>>;
}

export function startThreadTool({ workspace, sessionManager, callSupervisor }: ToolContext): ToolDefinition {
  const { findChildRefusal } = remoteCalls<ChildCalls>(callSupervisor);
  /** A thread never changes its type, so the edge is asked once. */
  let refusal: string | null | undefined;
  let unanswered = findUnansweredRequest(sessionManager.getBranch());

  async function start(prompt: string, signal: AbortSignal | undefined): Promise<void> {
    if (isChild(workspace.record)) throw new Error("A child thread cannot start children. Do the work here.");
    if (prompt === "") throw new Error("Give a `prompt`: the child's whole task.");
    // After a crash, the model repeats a call that has no result, although its child has been started.
    if (prompt === unanswered?.prompt) return void (unanswered = undefined);
    // The prompt is shown in the chat, so the child would get it with the secret hidden.
    if (await hasSecret(prompt))
      throw new Error(
        "No thread was started, because the prompt has a secret. Name the variable or the file that has it instead.",
      );
    if (refusal === undefined) {
      refusal = await findChildRefusal();
      if (refusal !== null) workspace.warn(refusal);
    }
    if (refusal !== null) throw new Error(`${refusal} Do the work here instead.`);
    const { budgetLimit } = workspace.spend;
    const id = `${Date.now()}${randomInt(100_000, 1_000_000)}`;
    const entry: RequestEntry = { id, prompt, ...(budgetLimit < Infinity && { budgetLimit }) };
    await saveStart(workspace, entry, signal);
    signal?.throwIfAborted();
    sessionManager.appendCustomEntry(REQUEST_ENTRY_TYPE, entry);
  }

  return sdk.defineTool({
    name: "start_thread",
    label: "Start thread",
    description: `Start a child thread: another agent that works in parallel, in its own copy of your files as they are now, including uncommitted ones. It sees nothing of this conversation. Call it once for each independent part of a large task, or for each approach to try, and then end your turn: never sleep or poll. When a child ends, you get a message with its answer, its changes and its check's result. Its changes reach your files only through merge_thread or the user's button. More than ${UNCONFIRMED_LIMIT} children, or any in a run that nobody watches, wait for the user to confirm them.`,
    promptSnippet: "Have a child thread do a part of the task, or try one approach, in parallel",
    parameters: oneText("prompt", {
      maxLength: PROMPT_LIMIT,
      description: "The child's whole task, with all the context that it needs. The first sentence names its thread",
    }),
    // The child must get what an earlier call of the same step has written.
    executionMode: "sequential",
    async execute(_callId, { prompt }, signal) {
      await start(prompt.trim(), signal);
      const text =
        "Requested. You will get a message when it has ended, or if it is not started. End your turn when you have nothing else to do.";
      return { content: [{ type: "text", text }], details: undefined };
    },
  });
}

/** What the model is told of a merge, whether it or a person has asked for that. */
export function describeMerge(result: Exclude<MergeResult, { kind: "outdated" }>): string {
  const { thread, skipped } = result;
  const sentences = [
    result.kind === "unchanged"
      ? `Thread ${thread} has no changes that are not merged already.`
      : `The changes of thread ${thread} to ${result.fileCount} file(s) are now in your working files, uncommitted. Read a file again before you change it.`,
    result.kind === "conflict" &&
      `These have conflicts for you to resolve: ${JSON.stringify(result.conflicts)}. git status does not mark them. One that has no conflict markers is binary, or was deleted or renamed on one side.`,
    skipped.length > 0 && `Left out, as submodules or nested repositories: ${JSON.stringify(skipped)}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export function mergeThreadTool(context: ToolContext): ToolDefinition {
  return sdk.defineTool({
    name: "merge_thread",
    label: "Merge thread",
    description:
      "Merge what a child thread has changed into your working files, uncommitted. Conflicts are left for you to resolve. Merge the parts of a task that you have split. If the children tried alternatives, let the user choose first.",
    promptSnippet: "Merge a child thread's changes into your files",
    parameters: oneText("thread", { description: "The `thread` of the child's report: a long number" }),
    executionMode: "sequential",
    async execute(_callId, { thread }, signal) {
      // A model may copy the id from a mention or a link, where it is the last number.
      const id = /(\d+)\D*$/.exec(thread)?.[1] ?? thread;
      const result = await mergeThread({ ...context, signal }, id);
      if (result.kind === "outdated") throw new Error("That thread has changed meanwhile. Try again.");
      return { content: [{ type: "text", text: describeMerge(result) }], details: undefined };
    },
  });
}
