/** pi's logins, models, settings, skills and extensions, as the user has them. */
import {
  type AgentSessionServices,
  createAgentSessionServices,
  type CreateAgentSessionServicesOptions,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";

export interface Workplace {
  /** The project's folder. */
  readonly folder: string;
  /** pi's own folder. */
  readonly agentDir: string;
}

/** Each session gets its own: a provider that one project's extension registers must not reach another's. */
export function loadServices(
  { folder, agentDir }: Workplace,
  resourceLoaderOptions: CreateAgentSessionServicesOptions["resourceLoaderOptions"] = {},
): Promise<AgentSessionServices> {
  const settingsManager = SettingsManager.create(folder, agentDir, { projectTrusted: isTrusted({ folder, agentDir }) });
  return createAgentSessionServices({ cwd: folder, agentDir, settingsManager, resourceLoaderOptions });
}

export async function hasModel(workplace: Workplace): Promise<boolean> {
  const { modelRuntime } = await loadServices(workplace);
  return (await modelRuntime.getAvailable()).length > 0;
}

/** The SDK trusts a project unless told otherwise. This is what pi's terminal decides when it cannot ask. */
export function isTrusted({ folder, agentDir }: Workplace): boolean {
  const recorded = new ProjectTrustStore(agentDir).get(folder);
  if (recorded !== null) return recorded;
  if (!hasTrustRequiringProjectResources(folder)) return true;
  return SettingsManager.create(folder, agentDir, { projectTrusted: false }).getDefaultProjectTrust() === "always";
}
