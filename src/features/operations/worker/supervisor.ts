/** Passes the owner's answers to the operations, and cancels them when the worker stops. */
import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import { contract } from "../contract.ts";
import { operationsOf } from "./api.ts";

export const operations = defineSupervisorFeature(contract, {
  queries: {
    "continue-operation"({ operationId, action }, supervisor) {
      operationsOf(supervisor).continue(operationId, action);
      return {};
    },
  },
  start: (supervisor) => () => operationsOf(supervisor).close(),
});
