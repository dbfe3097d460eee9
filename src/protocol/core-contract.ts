/** The job and the queries that the core needs itself, and the schemas that several features' contracts share. */
import * as v from "valibot";
import { choicesSchema } from "./choices.ts";
import { defineContract, type QueryType } from "./contract.ts";
import { count, line, longText } from "./fields.ts";

/** A file that the worker sent ahead in `upload` events. With no pieces it was too large, and is only at `path`. */
export const jobFileSchema = v.object({
  name: line,
  size: count,
  pieces: count,
  path: longText,
  /** Secrets are hidden in it. */
  hasHidden: v.optional(v.boolean()),
});
export type JobFile = v.InferOutput<typeof jobFileSchema>;

/**
 * The fingerprint of what a button's message showed. A job that finds something else returns the present state, and does
 * nothing more. A stored job or a posted button may have none, which matches no state.
 */
export const shownSchema = v.optional(v.string(), "");

/** Autocomplete from a thread's session. `typed` is what the person has typed into the command's option so far. */
export const SESSION_CHOICES = {
  input: v.object({ typed: v.string() }),
  result: choicesSchema,
  answeredBy: "session",
} as const;
/** Autocomplete that is about the machine. */
export const MACHINE_CHOICES = { ...SESSION_CHOICES, answeredBy: "supervisor" } as const;
export type ChoicesQuery = QueryType & Pick<typeof SESSION_CHOICES, "input" | "result">;

export const coreContract = defineContract({
  jobs: {
    /** Leaves out of the model's context what the provider most likely refuses. `dropped` names that. */
    drop: {
      input: v.object({}),
      result: v.object({ kind: v.literal("dropped"), dropped: line }),
      waitsForRun: true,
      isRepeatable: false,
    },
  },
  queries: {
    models: SESSION_CHOICES,
    /** The messages that people sent in the thread's session. */
    messages: SESSION_CHOICES,
    /** The branches of the project's repository and of its remote. */
    branches: SESSION_CHOICES,
    /** The branch that the thread's folder is on now. It is absent if the machine cannot tell at once. */
    branch: {
      input: v.object({}),
      result: v.object({ branch: v.optional(v.nullable(line)) }),
      answeredBy: "supervisor",
    },
  },
});
