/** Loads the user's own pi set-up: logins, models, settings, skills and extensions. */
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  type AgentSessionServices,
  createAgentSessionFromServices,
  createAgentSessionServices,
  type CreateAgentSessionServicesOptions,
  getPackageDir,
  hasTrustRequiringProjectResources,
  type InlineExtension,
  ProjectTrustStore,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";

type LoaderOptions = NonNullable<CreateAgentSessionServicesOptions["resourceLoaderOptions"]>;

export interface ServicesOptions {
  /** pi's working directory. */
  readonly folder: string;
  /** pi's own folder, with the user's logins, settings and extensions. */
  readonly agentDir: string;
  /** Whether the folder's own extensions and settings may load. */
  readonly isTrusted: boolean;
}

// pi's terminal loads MCP, codemode, tool search and llama.cpp. The package exports only some of them, so the list is
// imported by its path.
const { builtInExtensions } = (await import(
  pathToFileURL(join(getPackageDir(), "dist", "extensions", "index.js")).href
)) as {
  builtInExtensions: InlineExtension[];
};

/**
 * Each session loads its own services, so that a provider which one project's extension registers stays in that
 * project.
 */
export function loadServices(
  { folder, agentDir, isTrusted }: ServicesOptions,
  options: LoaderOptions = {},
): Promise<AgentSessionServices> {
  const settingsManager = SettingsManager.create(folder, agentDir, { projectTrusted: isTrusted });
  const extensionFactories = [...builtInExtensions, ...(options.extensionFactories ?? [])];
  return createAgentSessionServices({
    cwd: folder,
    agentDir,
    settingsManager,
    resourceLoaderOptions: { ...options, extensionFactories },
  });
}

/** The name of the model that a new session gets, or null if pi has none that it can use. */
export async function defaultModel(folder: string, agentDir: string): Promise<string | null> {
  const services = await loadServices({ folder, agentDir, isTrusted: trustOf(folder, agentDir) === true });
  if ((await services.modelRuntime.getAvailable()).length === 0) return null;
  const { session } = await createAgentSessionFromServices({ services, sessionManager: SessionManager.inMemory() });
  const name = session.model?.name ?? null;
  session.dispose();
  return name;
}

/**
 * Whether a project's own extensions and settings may load, or null if pi's terminal would ask the user. The SDK does
 * not check this: it trusts every project. A worktree, given as `folder`, shares the decision of its project.
 */
export function trustOf(project: string, agentDir: string, folder: string = project): boolean | null {
  const recorded = new ProjectTrustStore(agentDir).get(project);
  if (recorded !== null) return recorded;
  if (!hasTrustRequiringProjectResources(folder)) return true;
  const byDefault = SettingsManager.create(folder, agentDir, { projectTrusted: false }).getDefaultProjectTrust();
  return byDefault === "ask" ? null : byDefault === "always";
}

export function recordTrust(project: string, agentDir: string, isTrusted: boolean): void {
  new ProjectTrustStore(agentDir).set(project, isTrusted);
}
