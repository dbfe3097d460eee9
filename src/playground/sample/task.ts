/**
 * Parses the current task from a model request: every user message and tool call since the model's last final answer.
 */
import * as v from "valibot";

export interface ToolCall {
  readonly tool: string;
  readonly args: {
    readonly path?: string;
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
}

/** The prefixes of the messages that tiller itself sends to pi. */
const CRASHED = "Your last run was cut off";
const FORKED = "This conversation was copied into a new thread";
const INTERRUPTED = "You were interrupted so that";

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

export function parseTask(raw: string): Task {
  const { messages } = v.parse(request, raw);
  const endsTask = ({ role, content, tool_calls: calls }: (typeof messages)[number]): boolean =>
    role === "assistant" ? calls.length === 0 : content.startsWith(FORKED);
  const all = messages.slice(messages.findLastIndex(endsTask) + 1);
  const userMessagesIn = (some: typeof all): string[] =>
    some
      .filter(
        ({ role, content }) => role === "user" && !content.startsWith(CRASHED) && !content.startsWith(INTERRUPTED),
      )
      .map(({ content }) => content);
  const toolCalls = all
    .slice(all.findLastIndex(({ role, content }) => role === "user" && content.startsWith(CRASHED)) + 1)
    .flatMap(({ tool_calls: calls }) => calls)
    .map(({ id, function: { name, arguments: args } }) => ({
      tool: name,
      args: JSON.parse(args) as ToolCall["args"],
      result: all.find(({ tool_call_id: answers }) => answers === id)?.content ?? "",
    }));
  const unseenCount = userMessagesIn(all.slice(all.findLastIndex(({ role }) => role === "assistant") + 1)).length;
  return { userMessages: userMessagesIn(all), unseenCount, toolCalls };
}
