/**
 * The ending of a turn is the post with pi's final answer. What becomes known after the answer, such as the summary of
 * its changes, is edited into that post, so that an ordinary turn is only two posts.
 */
import * as v from "valibot";
import { clip } from "../../../protocol/text.ts";
import { recordCell } from "../../conversation/state/record.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { PostFile } from "../outbox/files.ts";
import { ENDING_ROOM, type EndingPart, endingPartSchema } from "../render/answer.ts";
import { type MessageBody, quietMessage } from "../render/body.ts";
import type { ViewContext } from "./context.ts";

const endingSchema = v.object({
  /** The key of its post. */
  key: v.string(),
  /** Null if the run had no final answer, and the post has only the parts. */
  runId: v.nullable(v.number()),
  mentionId: v.nullable(v.string()),
  parts: v.record(v.string(), endingPartSchema),
});
type OpenEnding = v.InferOutput<typeof endingSchema>;

const schema = v.object({ ending: v.nullish(endingSchema, null) });

const NOTHING_TO_ADD = "-# The turn has ended.";

/** The lines under the answer. The mention is among them, because it would break a heading or a code block at the start. */
function footerOf({ mentionId, parts }: Pick<OpenEnding, "mentionId" | "parts">): string {
  const [first, ...rest] = Object.values(parts).flatMap(({ line }) => line || []);
  const lines = [[mentionId && `<@${mentionId}>`, first].filter(Boolean).join(" · "), ...rest].filter(Boolean);
  return clip(lines.map((line) => `\n-# ${line}`).join(""), ENDING_ROOM);
}

export class Ending {
  readonly #context: ViewContext;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(context: ViewContext) {
    this.#context = context;
    this.#state = recordCell(context.ledger, schema);
  }

  /** Posts the last part of a final answer. `body` must leave `ENDING_ROOM` characters free. */
  open(runId: number, mentionId: string | null, body: MessageBody, file?: PostFile): void {
    this.close(null);
    const footer = footerOf({ mentionId, parts: {} });
    const mention = mentionId === null ? {} : ({ ping: mentionId, tone: "normal" } as const);
    const key = this.#context.outbox.add({
      to: this.#context.thread,
      body: { ...body, ...mention, content: body.content + footer },
      file: file && { ...file, fallback: file.fallback + footer },
      lifecycle: "editable-result",
    });
    this.#state.update({ ending: { key, runId, mentionId, parts: {} } });
  }

  /**
   * Adds, replaces or with null removes the part of that name. Parts keep the order in which they were first added. If
   * the last run has no answer that can still be edited, they get a post of their own.
   */
  set(name: string, part: EndingPart | null): void {
    const { outbox, thread } = this.#context;
    const { ending } = this.#state.value;
    if (ending && outbox.get(ending.key)) {
      const entries = Object.entries({ ...(part?.isFirst && { [name]: part }), ...ending.parts, [name]: part });
      return this.#show(ending, Object.fromEntries(entries.flatMap(([each, value]) => (value ? [[each, value]] : []))));
    }
    if (!part) return;
    const key = outbox.add({ to: thread, body: quietMessage(""), lifecycle: "editable-result" });
    this.#show({ key, runId: null, mentionId: null, parts: {} }, { [name]: part });
  }

  close(exceptRunId: number | null): void {
    const { ending } = this.#state.value;
    if (!ending || (exceptRunId !== null && ending.runId === exceptRunId)) return;
    this.#show(ending, Object.fromEntries(Object.entries(ending.parts).filter(([, part]) => !part.isProvisional)));
    this.#context.outbox.close(ending.key);
    this.#state.update({ ending: null });
  }

  #show(ending: OpenEnding, parts: OpenEnding["parts"]): void {
    const { outbox } = this.#context;
    const post = outbox.get(ending.key);
    this.#state.update({ ending: { ...ending, parts } });
    if (!post) return;
    const { content, addition: oldAddition } = post.body;
    const addition = footerOf({ mentionId: null, parts }).trimStart();
    const hasAnswer = ending.runId !== null && content !== oldAddition;
    const old = footerOf(ending);
    const answer = content.endsWith(old) ? content.slice(0, content.length - old.length) : content;
    const next = hasAnswer ? answer + footerOf({ ...ending, parts }) : addition || NOTHING_TO_ADD;
    const buttons = Object.values(parts).flatMap((part) => part.buttons ?? []);
    if (next !== content || buttons.length + (post.body.buttons?.length ?? 0) > 0)
      outbox.edit(
        post.key,
        { ...post.body, content: next, buttons, addition: hasAnswer ? addition : next },
        "editable-result",
      );
  }
}
