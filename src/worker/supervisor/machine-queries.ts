/** Answers the queries that are about the machine rather than a thread: the operations, and their autocomplete. */
import { type Choice, CHOICES_LIMIT, filterChoices } from "../../protocol/choices.ts";
import type { MachineQueryName, OperationView } from "../../protocol/operations.ts";
import type { Query, QueryResult } from "../../protocol/queries.ts";
import type { LoginProvider } from "../session/login-calls.ts";
import { createLoginHandler, type LoginPorts, providerChoice } from "./login-operation.ts";
import { Operations } from "./operations.ts";
import type { ProjectOperations } from "./project-operations.ts";

/** Discord sends a query for each keystroke, and each list takes a process of pi. */
const PROVIDERS_CACHE_MS = 15_000;
const PROVIDERS_TIMEOUT_MS = 30_000;

export type MachineQueryHandlers = {
  readonly [Name in MachineQueryName]: (query: Query<Name>) => Promise<QueryResult<Name>>;
};

export interface MachineQueries {
  readonly handlers: MachineQueryHandlers;
  /** Cancels the operations, and resolves when they have cleaned up. */
  close(): Promise<void>;
}

export function createMachineQueries(
  projects: ProjectOperations,
  login: LoginPorts,
  report: (operationId: string, view: OperationView) => void,
): MachineQueries {
  const logIn = createLoginHandler(login);
  const operations = new Operations(
    {
      login: ({ provider }, operation) => logIn(provider, operation),
      "add-project": ({ folder }, operation) => projects.add(folder, operation),
      "clone-project": ({ url, name }, operation) => projects.clone(url, name, operation),
      "remove-project": ({ name }, operation) => projects.remove(name, operation),
    },
    report,
  );

  let providers: Promise<LoginProvider[]> | null = null;
  function listProviders(): Promise<LoginProvider[]> {
    if (providers) return providers;
    providers = login.withHelper((calls) => calls.listLoginProviders(), AbortSignal.timeout(PROVIDERS_TIMEOUT_MS));
    void Promise.allSettled([providers]).then(() => setTimeout(() => (providers = null), PROVIDERS_CACHE_MS).unref());
    return providers;
  }

  const matching = (all: readonly Choice[], typed: string): Choice[] =>
    filterChoices(all, typed).slice(0, CHOICES_LIMIT);
  return {
    handlers: {
      providers: async ({ typed }) => matching((await listProviders()).map(providerChoice), typed),
      "addable-folders": async ({ typed }) => matching(projects.listAddable(), typed),
      "removable-projects": async ({ typed }) => matching(projects.listRemovable(), typed),
      async "start-operation"({ operationId, request }) {
        operations.start(operationId, request);
        return {};
      },
      async "continue-operation"({ operationId, action }) {
        operations.continue(operationId, action);
        return {};
      },
    },
    close: () => operations.close(),
  };
}
