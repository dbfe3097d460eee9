/** `/compact`, `/export`, `/fork` and `/resume`, which work on a session's history. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { jobFileSchema, SESSION_CHOICES } from "../../protocol/core-contract.ts";
import { count, longText } from "../../protocol/fields.ts";

export const contract = defineContract({
  jobs: {
    compact: {
      input: v.object({ instructions: v.string() }),
      result: v.object({ kind: v.literal("compacted"), tokens: count }),
      // pi would abort a run in order to compact.
      waitsForRun: true,
      isRepeatable: false,
      callsModel: true,
    },
    export: {
      input: v.object({}),
      result: v.object({ kind: v.literal("exported"), upload: jobFileSchema }),
      waitsForRun: false,
      isRepeatable: true,
    },
    fork: {
      // The copy ends just before the message that `before` names. If that is empty, the whole history is copied.
      input: v.object({ before: v.string(), prompt: v.string() }),
      result: v.object({ kind: v.literal("forked") }),
      waitsForRun: false,
      isRepeatable: true,
    },
    /** Opens the session and summarises it. It is the first message of a forked or resumed thread that has no prompt. */
    open: {
      input: v.object({}),
      result: v.object({ kind: v.literal("opened"), messages: count, lastAnswer: longText }),
      waitsForRun: false,
      isRepeatable: true,
    },
  },
  queries: {
    /** The sessions that began in pi's terminal. */
    sessions: { ...SESSION_CHOICES, answeredBy: "helper" },
  },
});
export const { jobs, queries } = contract;
