/**
 * Loads the user's own pi set-up: logins, models, settings, skills and extensions. pi guards its settings, trust
 * decisions and logins with lock files, which all of its processes share.
 */
import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type {
  AgentSessionServices,
  CreateAgentSessionServicesOptions,
  ModelRuntime,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { refreshMarker } from "../../host/processes.ts";
import { findCloneRoot } from "../git/layout.ts";
import { withWorktreeMcp, workIn, type WorktreePlace } from "./project-resources.ts";
import { builtInExtensions, configureHttp, sdk } from "./sdk.ts";

type LoaderOptions = NonNullable<CreateAgentSessionServicesOptions["resourceLoaderOptions"]>;

interface ServicesOptions {
  /** The project's folder, from which its settings, extensions and skills are loaded. */
  readonly folder: string;
  /** Set if the session works in a worktree. */
  readonly worktree?: WorktreePlace | undefined;
  /** pi's own folder, with the user's logins, settings and extensions. */
  readonly agentDir: string;
  /** Whether the folder's own extensions and settings may load. */
  readonly isTrusted: boolean;
  /** Set in a process that the supervisor may kill. */
  readonly familyFolder?: string | undefined;
}

export async function loadServices(
  { folder, worktree, agentDir, isTrusted, familyFolder }: ServicesOptions,
  options: LoaderOptions = {},
): Promise<AgentSessionServices> {
  const settingsManager = await loadSettings(folder, agentDir, isTrusted);
  configureHttp(settingsManager);
  await waitForLoginLock(agentDir);
  const paths = { authPath: join(agentDir, "auth.json"), modelsPath: join(agentDir, "models.json") };
  const modelRuntime = await sdk.ModelRuntime.create({ ...paths, refreshOnCreate: false });
  if (familyFolder) markLoginRefreshes(modelRuntime, familyFolder);
  const builtIn = worktree ? await withWorktreeMcp(builtInExtensions, folder, agentDir, worktree) : builtInExtensions;
  const extensionFactories = [...builtIn, ...(options.extensionFactories ?? [])];
  const load = (): Promise<AgentSessionServices> =>
    sdk.createAgentSessionServices({
      cwd: folder,
      agentDir,
      settingsManager,
      modelRuntime,
      resourceLoaderOptions: { ...options, extensionFactories },
    });
  return withOneRefresh(modelRuntime, worktree ? () => workIn(worktree, settingsManager, load) : load);
}

/**
 * When the extensions have loaded, pi starts a refresh for each provider that they registered and then one more, all in
 * one tick. It waits only for the last, whose result is dropped if another overtakes it, so a session could open with no
 * login. Here they all share one refresh, which is also faster.
 */
async function withOneRefresh<T>(runtime: ModelRuntime, load: () => Promise<T>): Promise<T> {
  const refresh = runtime.refresh.bind(runtime);
  let shared: ReturnType<typeof refresh> | undefined;
  runtime.refresh = (options) => (shared ??= refresh(options));
  return load().finally(() => (runtime.refresh = refresh));
}

/** If pi cannot get the lock of a settings file, it only records the error, and goes on with its default settings. */
function loadSettings(folder: string, agentDir: string, projectTrusted: boolean): Promise<SettingsManager> {
  return retryWhileLocked(() => {
    const settings = sdk.SettingsManager.create(folder, agentDir, { projectTrusted });
    const locked = settings.drainErrors().find(({ error }) => isLockError(error));
    if (locked) throw locked.error;
    return settings;
  });
}

/** Loads what a new session in the project would have, without asking whether to trust it. */
export async function loadProjectServices(
  project: string,
  agentDir: string,
  familyFolder?: string,
): Promise<AgentSessionServices> {
  const folder = existsSync(project) ? project : agentDir;
  const isTrusted = (await trustOf(folder, agentDir)) === true;
  return loadServices({ folder, agentDir, isTrusted, familyFolder });
}

/** The name of the model that a new session gets, or null if pi has none that it can use. */
export async function defaultModel(project: string, agentDir: string, familyFolder?: string): Promise<string | null> {
  const services = await loadProjectServices(project, agentDir, familyFolder);
  if ((await services.modelRuntime.getAvailable()).length === 0) return null;
  const { session } = await sdk.createAgentSessionFromServices({
    services,
    sessionManager: sdk.SessionManager.inMemory(),
  });
  const name = session.model?.name ?? null;
  session.dispose();
  return name;
}

/**
 * Whether a project's own extensions and settings may load, or null if pi's terminal would ask the user. The SDK does
 * not check this: it trusts every project.
 *
 * What `/project clone` fetched is somebody else's code, so it inherits no trust from a parent folder or from pi's default.
 */
export async function trustOf(project: string, agentDir: string): Promise<boolean | null> {
  const entry = await retryWhileLocked(() => new sdk.ProjectTrustStore(agentDir).getEntry(project));
  const clone = findCloneRoot(project);
  // The entry is that of the project or of a folder above it, so a shorter path than the clone's is outside the clone.
  const isInherited = entry !== null && clone !== null && entry.path.length < clone.length;
  if (entry && !(entry.decision && isInherited)) return entry.decision;
  if (!sdk.hasTrustRequiringProjectResources(project)) return true;
  const byDefault = (await loadSettings(project, agentDir, false)).getDefaultProjectTrust();
  return byDefault === "never" ? false : byDefault === "always" && clone === null ? true : null;
}

/** A null removes the decision. */
export function recordTrust(project: string, agentDir: string, isTrusted: boolean | null): Promise<void> {
  return retryWhileLocked(() => new sdk.ProjectTrustStore(agentDir).set(project, isTrusted));
}

/** pi takes the lock of a process that has died after 10 s, and a login's lock after 30 s. */
const [STALE_MS, LOGIN_STALE_MS] = [10_000, 30_000];
const POLL_INTERVAL_MS = 50;

function isLockError(error: unknown): boolean {
  return error instanceof Error && "code" in error && error.code === "ELOCKED";
}

/** pi tries a lock for only 200 ms, which a process on a busy machine can hold it for. */
async function retryWhileLocked<T>(attempt: () => T): Promise<T> {
  for (const until = Date.now() + 2 * STALE_MS; ; await sleep(POLL_INTERVAL_MS * (1 + Math.random()))) {
    try {
      return attempt();
    } catch (error) {
      if (!isLockError(error) || Date.now() > until) throw error;
    }
  }
}

/**
 * When pi starts, it breaks a login's lock that is 10 s old, although a refresh may hold it for longer. It would then
 * repeat the refresh with a token that is already used.
 */
async function waitForLoginLock(agentDir: string): Promise<void> {
  const lockedAt = (): number => statSync(join(agentDir, "auth.json.lock"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  for (const until = Date.now() + LOGIN_STALE_MS; Date.now() < Math.min(until, lockedAt() + LOGIN_STALE_MS);)
    await sleep(POLL_INTERVAL_MS);
}

interface CredentialStore {
  modify(provider: string, change: (current: unknown) => Promise<unknown>, options?: unknown): Promise<unknown>;
}

/** Keeps the supervisor from killing this process between the start of a login's refresh and the saving of its result. */
export function markLoginRefreshes(runtime: ModelRuntime, familyFolder: string): void {
  const store = Reflect.get(runtime, "credentials") as CredentialStore;
  const modify = store.modify.bind(store);
  const marker = refreshMarker(familyFolder);
  let active = 0;
  store.modify = (provider, change, options) => {
    let hasBegun = false;
    const marked = (current: unknown): Promise<unknown> => {
      hasBegun = true;
      active++;
      writeFileSync(marker, String(process.pid));
      return change(current);
    };
    return modify(provider, marked, options).finally(() => {
      if (hasBegun && --active === 0) rmSync(marker, { force: true });
    });
  };
}

/**
 * The name of the model that a new session in `folder` gets from the user's own pi set-up, or null if there is none.
 */
export function userDefaultModel(folder: string): Promise<string | null> {
  return defaultModel(folder, sdk.getAgentDir());
}
