/**
 * Makes it a type error to leave a feature out of a runtime's list. Nothing imports this file. The error names the job,
 * query, event, request or question that the list lacks.
 */
import type { Contract } from "../protocol/contract.ts";
import type * as edge from "./edge.ts";
import type * as session from "./session.ts";
import type * as supervisor from "./supervisor.ts";

type NamesIn<List, Table extends keyof Contract> = {
  [Feature in keyof List]: List[Feature] extends { readonly contract: Record<Table, infer Entries> }
    ? keyof Entries
    : never;
}[keyof List];

type Missing<From, List, Table extends keyof Contract> = Table extends unknown
  ? Exclude<NamesIn<From, Table>, NamesIn<List, Table>>
  : never;

type None<Names extends never> = Names;

export type CompleteLists = [
  None<Missing<typeof edge, typeof supervisor, keyof Contract>>,
  None<Missing<typeof edge, typeof session, "jobs" | "queries">>,
  None<Missing<typeof supervisor, typeof edge, keyof Contract>>,
];
