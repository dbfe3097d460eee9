import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import { contract } from "../contract.ts";

export const preview = defineSupervisorFeature(contract, {});
