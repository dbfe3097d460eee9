/** pi's logins, models, settings, skills and extensions, as the user has them. */
import {
  type AgentSessionServices,
  createAgentSessionFromServices,
  createAgentSessionServices,
  type CreateAgentSessionServicesOptions,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
  SessionManager,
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

/** The name of the model that a new session gets, or null if pi has none that it can use. */
export async function defaultModel(workplace: Workplace): Promise<string | null> {
  const services = await loadServices(workplace);
  if ((await services.modelRuntime.getAvailable()).length === 0) return null;
  const { session } = await createAgentSessionFromServices({ services, sessionManager: SessionManager.inMemory() });
  const name = session.model?.name ?? null;
  session.dispose();
  return name;
}

/** The SDK trusts a project unless told otherwise. This is what pi's terminal decides when it cannot ask. */
export function isTrusted({ folder, agentDir }: Workplace): boolean {
  const recorded = new ProjectTrustStore(agentDir).get(folder);
  if (recorded !== null) return recorded;
  if (!hasTrustRequiringProjectResources(folder)) return true;
  return SettingsManager.create(folder, agentDir, { projectTrusted: false }).getDefaultProjectTrust() === "always";
}
