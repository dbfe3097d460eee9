/** What `/project` needs pi for. */
import { defineSessionFeature } from "../../../worker/feature-api/session.ts";
import { recordTrust } from "../../../worker/pi/services.ts";
import { contract } from "../contract.ts";
import type { ProjectCalls } from "./supervisor.ts";

export const projects = defineSessionFeature(contract, {
  calls: ({ agentDir }): ProjectCalls => ({ forgetTrust: (folder) => recordTrust(folder, agentDir, null) }),
});
