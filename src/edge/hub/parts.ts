import type { Assignments } from "./assignments.ts";
import type { Machines } from "./machines.ts";
import type { Openings } from "./openings.ts";
import type { ThreadIndex } from "./thread-index.ts";

/** The parts of the Hub on which schedules, hooks and `tiller send` build. */
export interface HubParts {
  readonly machines: Machines;
  readonly assignments: Assignments;
  readonly index: ThreadIndex;
  readonly openings: Pick<Openings<unknown>, "add" | "isFull" | "isPending" | "view">;
}
