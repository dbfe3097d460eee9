/** Prunes old snapshots once a day. */
import { NO_CONTRACT } from "../../../protocol/contract.ts";
import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import { pruneSnapshots } from "./pruning.ts";

export const snapshots = defineSupervisorFeature(NO_CONTRACT, {
  cleanUp: async ({ machine }, { isDaily }) => (isDaily ? pruneSnapshots(machine.home) : undefined),
});
