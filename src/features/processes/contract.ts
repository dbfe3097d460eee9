/** `/ps`, which lists and stops a thread's background processes, and the news that one has failed. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, id, line, longText } from "../../protocol/fields.ts";

export const PROCESSES_LISTED = 10;

/** A process that a command or an extension started, together with its descendants. */
const threadProcess = v.object({
  /** It differs from the id of every other process, even one that reuses the same pid. */
  id,
  command: line,
  ageMs: count,
  /** The TCP ports on which it listens. */
  ports: v.pipe(v.array(count), v.maxLength(10)),
  /** The end of what it has printed. */
  output: longText,
});

export type ThreadProcess = v.InferOutput<typeof threadProcess>;

/** The oldest come first. `total` also counts those that did not fit the list. */
const processList = v.object({
  processes: v.pipe(v.array(threadProcess), v.maxLength(PROCESSES_LISTED)),
  total: count,
});

export type ProcessList = v.InferOutput<typeof processList>;

export const contract = defineContract({
  queries: {
    processes: { input: v.object({}), result: processList, answeredBy: "supervisor" },
    /** Returns the processes that are left. */
    "stop-process": { input: v.object({ processId: id }), result: processList, answeredBy: "supervisor" },
  },
  events: { "background-failure": v.object({ command: line, exitCode: count, output: longText }) },
});
export const { queries, events } = contract;
