import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import { contract } from "../contract.ts";

export const move = defineSupervisorFeature(contract, { queries: { "move-order": () => null }, requests: { "move-pause": () => [] } });
