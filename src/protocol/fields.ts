/** Schemas for the fields that frames have in common. Limits are in UTF-16 units. */
import * as v from "valibot";

export const LINE_LIMIT = 300;
export const CAUSE_LIMIT = 1_000;
export const NAME_LIMIT = 48;
/** The longest text that Discord takes for a command's option. */
export const PROMPT_LIMIT = 6_000;

export function textUpTo(limit: number): v.GenericSchema<string> {
  return v.pipe(v.string(), v.maxLength(limit));
}

export const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const id = v.pipe(v.string(), v.minLength(1), v.maxLength(64));
/** The id of a message that the Thread itself sends starts with this. */
export const SYSTEM_ID_PREFIX = "wake-";
export const line = textUpTo(LINE_LIMIT);
/** The cause of a failure, or other text of that length such as a path. */
export const longText = textUpTo(CAUSE_LIMIT);
export const dollars = v.pipe(v.number(), v.finite());

/** A Discord id. Only digits are accepted, because a thread's or an attachment's id becomes part of a file name. */
export const numericId = v.pipe(v.string(), v.regex(/^\d{1,20}$/));

export const FILES_LISTED = 15;
/** The first files of a list. Its whole length is sent beside it. */
export const paths = v.pipe(v.array(line), v.maxLength(FILES_LISTED));
