/**
 * Parses the current task from a model request: every user message and tool call since the model's last final answer.
 */
import * as v from "valibot";
import { intentsIn, userTextOf } from "./intents.ts";
import { STOP_MARK } from "./stops.ts";

export interface ToolCall {
  readonly tool: string;
  readonly args: {
    readonly path?: string;
    readonly command?: string;
    readonly prompt?: string;
    readonly edits?: readonly { readonly oldText: string; readonly newText: string }[];
  };
  readonly result: string;
}

export interface Task {
  readonly userMessages: readonly string[];
  /** How many of the last `userMessages` the model has not seen before. */
  readonly unseenCount: number;
  /**
   * The tool calls since the last crash. Earlier ones are ignored, because a crash can leave the files in any state.
   */
  readonly toolCalls: readonly ToolCall[];
  /** The model's last final answer. */
  readonly lastAnswer: string;
  /** The message that ends the request, from the user or from tiller. It is empty if a tool's result does. */
  readonly lastText: string;
}

/** The prefixes of the messages that tiller and pi add to the conversation. */
const CRASHED = "Your last run was cut off";
const FORKED = "This conversation was copied into a new thread";
const NOT_FROM_USER = [
  CRASHED,
  "About your working directory:",
  "You were interrupted so that",
  "Your last turn ended before",
  "[This was left out",
  "The conversation history before this point",
  "The user has restored earlier versions",
  "Ran `",
  "After your last turn, the project's check",
];

const text = v.pipe(
  v.nullish(v.union([v.string(), v.array(v.object({ text: v.optional(v.string(), "") }))]), ""),
  v.transform((content) => (typeof content === "string" ? content : content.map((part) => part.text).join(""))),
);
const call = v.object({ id: v.string(), function: v.object({ name: v.string(), arguments: v.string() }) });
const message = v.object({
  role: v.string(),
  content: text,
  tool_calls: v.optional(v.array(call), []),
  tool_call_id: v.optional(v.string()),
});
const request = v.pipe(v.string(), v.parseJson(), v.object({ messages: v.array(message) }));

type Message = v.InferOutput<typeof message>;

export function parseTask(raw: string): Task {
  const { messages } = v.parse(request, raw);
  const end = messages.findLastIndex(endsTask);
  const all = messages.slice(end + 1);
  const toolCalls = all
    .slice(all.findLastIndex(({ role, content }) => role === "user" && content.startsWith(CRASHED)) + 1)
    .flatMap(({ tool_calls: calls }) => calls)
    .map(({ id, function: { name, arguments: args } }) => ({
      tool: name,
      args: JSON.parse(args) as ToolCall["args"],
      result: all.find(({ tool_call_id: answers }) => answers === id)?.content ?? "",
    }));
  const unseenCount = userMessagesIn(all.slice(all.findLastIndex(({ role }) => role === "assistant") + 1)).length;
  const last = all.at(-1);
  return {
    userMessages: userMessagesIn(all),
    unseenCount,
    toolCalls,
    lastAnswer: messages[end]?.content ?? "",
    lastText: last?.role === "user" ? last.content : "",
  };
}

/** A stopped task has ended too, unless the next message goes on with it or adds to it. */
function endsTask({ role, content, tool_calls: calls }: Message, at: number, all: readonly Message[]): boolean {
  if (role !== "assistant") return content.startsWith(FORKED);
  if (content !== STOP_MARK) return calls.length === 0;
  const next = all[at + 1]?.content ?? "";
  return !intentsIn(next).includes("go-on") && !/\b(too|also|as well)\b/i.test(userTextOf(next));
}

function userMessagesIn(messages: readonly Message[]): string[] {
  return messages.filter(({ role, content }) => role === "user" && isFromUser(content)).map(({ content }) => content);
}

export function isFromUser(content: string): boolean {
  return !NOT_FROM_USER.some((prefix) => content.startsWith(prefix));
}
