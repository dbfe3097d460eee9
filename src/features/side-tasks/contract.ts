/** `/sh`, `/btw` and `/file`, which run beside pi and neither wait for a message nor delay one. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { jobFileSchema, SESSION_CHOICES } from "../../protocol/core-contract.ts";
import { count, line, textUpTo } from "../../protocol/fields.ts";

/** A longer text of a result is uploaded as a file too. */
export const TEXT_SHOWN = 1_600;

export const contract = defineContract({
  jobs: {
    sh: {
      input: v.object({ command: v.string() }),
      // `exitCode` is null if the command was stopped. `upload` has the output if that is too long to show.
      result: v.object({
        exitCode: v.nullable(v.number()),
        output: textUpTo(TEXT_SHOWN),
        upload: v.nullable(jobFileSchema),
      }),
      waitsForRun: false,
      isRepeatable: false,
      isSideTask: true,
      runsCommands: true,
    },
    btw: {
      input: v.object({ question: v.string() }),
      result: v.object({ answer: textUpTo(TEXT_SHOWN), upload: v.nullable(jobFileSchema) }),
      waitsForRun: false,
      isRepeatable: false,
      isSideTask: true,
    },
    file: {
      input: v.object({ path: v.string() }),
      // `text` is null for a file that is not text. For a folder, it lists the entries.
      result: v.object({
        path: line,
        size: count,
        text: v.nullable(textUpTo(TEXT_SHOWN)),
        upload: v.nullable(jobFileSchema),
      }),
      waitsForRun: false,
      isRepeatable: true,
      isSideTask: true,
    },
  },
  queries: {
    /** The files in the thread's folder. */
    files: SESSION_CHOICES,
  },
});
export const { jobs, queries } = contract;
