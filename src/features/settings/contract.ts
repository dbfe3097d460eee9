/** `/model`, `/thinking` and `/cap`, which change a thread's settings. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { SESSION_CHOICES } from "../../protocol/core-contract.ts";
import { dollars, line } from "../../protocol/fields.ts";

const modelSettings = v.object({ kind: v.literal("model"), model: line, thinking: line });

export const contract = defineContract({
  jobs: {
    model: { input: v.object({ wanted: v.string() }), result: modelSettings, waitsForRun: false, isRepeatable: true },
    thinking: {
      input: v.object({ wanted: v.string() }),
      result: modelSettings,
      waitsForRun: false,
      isRepeatable: true,
    },
    cap: {
      input: v.object({ dollars }),
      // With `isShared`, `spent` includes the threads that share the cap.
      result: v.object({ kind: v.literal("cap"), cap: dollars, spent: dollars, isShared: v.optional(v.boolean()) }),
      waitsForRun: false,
      isRepeatable: true,
    },
  },
  queries: {
    /** The thinking levels of the thread's model. */
    thinking: SESSION_CHOICES,
  },
});
export const { jobs, queries } = contract;
