/** The fields that frames are made of. Limits are in UTF-16 units. */
import * as v from "valibot";

export const LINE_LIMIT = 300;
export const CAUSE_LIMIT = 1_000;
export const NAME_LIMIT = 48;

export function textUpTo(limit: number): v.GenericSchema<string> {
  return v.pipe(v.string(), v.maxLength(limit));
}

export const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const id = v.pipe(v.string(), v.minLength(1), v.maxLength(64));
export const line = textUpTo(LINE_LIMIT);
export const cause = textUpTo(CAUSE_LIMIT);
export const dollars = v.pipe(v.number(), v.finite());

/** Digits only: the id of a thread or an attachment becomes part of a file name on the machine. */
export const threadIdSchema = v.pipe(v.string(), v.regex(/^\d{1,20}$/));
