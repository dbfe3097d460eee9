/** How `tiller send` gives the edge a message: `POST /messages`, and then `GET /messages/ID`, with the machine's token. */
import * as v from "valibot";
import { numericId, textUpTo } from "../../protocol/fields.ts";
import { outcomeSchema } from "../../protocol/message-state.ts";

/** In UTF-16 units, for the task and for its input each. */
export const SENT_TEXT_LIMIT = 100_000;
export const KEY_LIMIT = 200;

export const sendRequestSchema = v.object({
  /** A request with the same key and destination as an earlier one stores nothing. */
  key: textUpTo(KEY_LIMIT),
  channelId: numericId,
  /** If it is false, a thread is opened in that channel. */
  isThread: v.boolean(),
  project: v.nullable(v.string()),
  text: v.pipe(textUpTo(SENT_TEXT_LIMIT), v.nonEmpty()),
  /** What was piped in. pi gets it as quoted material. */
  input: textUpTo(SENT_TEXT_LIMIT),
});
export type SendRequest = v.InferOutput<typeof sendRequestSchema>;

/** `threadId` is null until the thread has been opened, and `outcome` until the work has ended. */
export const sentMessageSchema = v.object({
  id: v.string(),
  threadId: v.nullable(v.string()),
  outcome: v.nullable(outcomeSchema),
  isRepeat: v.optional(v.boolean(), false),
});
export type SentMessage = v.InferOutput<typeof sentMessageSchema>;
