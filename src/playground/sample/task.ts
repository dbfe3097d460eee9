/** The task in hand, read from a request to the model: all that was said and done since its last whole answer. */
import * as v from "valibot";

export interface Deed {
  readonly tool: string;
  readonly args: {
    readonly path?: string;
    readonly edits?: readonly { readonly oldText: string; readonly newText: string }[];
  };
  readonly result: string;
}

export interface Task {
  readonly said: readonly string[];
  /** How many of those the model has not seen before. */
  readonly fresh: number;
  /** Since the last crash, after which the files may be in any state. */
  readonly deeds: readonly Deed[];
}

/** The start of what tiller says to pi by itself. */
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

export function taskOf(raw: string): Task {
  const { messages } = v.parse(request, raw);
  const endsATask = ({ role, content, tool_calls: calls }: (typeof messages)[number]): boolean =>
    role === "assistant" ? calls.length === 0 : content.startsWith(FORKED);
  const all = messages.slice(messages.findLastIndex(endsATask) + 1);
  const saidIn = (some: typeof all): string[] =>
    some
      .filter(
        ({ role, content }) => role === "user" && !content.startsWith(CRASHED) && !content.startsWith(INTERRUPTED),
      )
      .map(({ content }) => content);
  const deeds = all
    .slice(all.findLastIndex(({ role, content }) => role === "user" && content.startsWith(CRASHED)) + 1)
    .flatMap(({ tool_calls: calls }) => calls)
    .map(({ id, function: { name, arguments: args } }) => ({
      tool: name,
      args: JSON.parse(args) as Deed["args"],
      result: all.find(({ tool_call_id: answers }) => answers === id)?.content ?? "",
    }));
  const fresh = saidIn(all.slice(all.findLastIndex(({ role }) => role === "assistant") + 1)).length;
  return { said: saidIn(all), fresh, deeds };
}
