/** Voice messages, which the thread's machine transcribes. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { id, longText, textUpTo } from "../../protocol/fields.ts";
import { attachmentSchema } from "../../protocol/frames.ts";

/** In UTF-16 units, which is over an hour of speech. */
const TRANSCRIPT_LIMIT = 100_000;

export const contract = defineContract({
  requests: {
    /** It is answered with a `transcript` event, and is sent again on each new socket until then. */
    transcribe: v.object({ id, file: attachmentSchema }),
  },
  events: {
    /** The words of a voice message, or else the cause of the failure. */
    transcript: v.object({ id, text: textUpTo(TRANSCRIPT_LIMIT), cause: v.optional(longText) }),
  },
});
export const { requests, events } = contract;
