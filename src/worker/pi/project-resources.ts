/**
 * A thread can write its worktree's `.pi`, so pi loads the project's from the project's folder, and only works in the
 * worktree. pi has one folder for both, and this file has all that it takes to keep the two apart. It also chooses
 * between the two folders' context files, such as AGENTS.md.
 */
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type {
  AgentSessionServices,
  InlineExtension,
  LoadedMcpConfig,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { isWithin, realPath } from "../../host/paths.ts";
import { repositoryOf } from "../git/thread-repository.ts";
import { accessTo, isHidden } from "../sandbox/policy.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { sdk } from "./sdk.ts";

export interface WorktreePlace {
  /** pi's working directory. */
  readonly folder: string;
  readonly isSandboxed: boolean;
  /** It is asked at each load, because the owner can trust a fork's code while the session is open. */
  isUntrusted(): boolean;
}

/** The private parts of pi's resource loader that are used here. test/core/worktree/pi-folder.slow.ts checks the effect. */
interface Loader {
  readonly cwd: string;
  readonly settingsManager: SettingsManager;
  loadFinalExtensionSet(this: Loader, paths: readonly string[], ...args: unknown[]): Promise<unknown>;
}

/** Where the session that has these settings works. */
const places = new WeakMap<SettingsManager, WorktreePlace>();

/**
 * The user's extensions and MCP servers run outside the sandbox. One that formats or lints the worktree would run a fork's
 * configuration with the user's rights, so only pi's own extensions load beside such code.
 */
function isSafeBesideUntrustedCode(path: string): boolean {
  return path.startsWith("builtin:") && path !== "builtin:mcp";
}

// An extension's `pi.exec` runs in the folder that the loader had when it loaded that extension. That would be the user's
// own checkout. The paths of the extensions are absolute by the time of this call, so it can be given the worktree.
const loader = sdk.DefaultResourceLoader.prototype as unknown as Loader;
const loadExtensions = Reflect.get(loader, "loadFinalExtensionSet");
loader.loadFinalExtensionSet = function (paths, ...args): Promise<unknown> {
  const place = places.get(this.settingsManager);
  const inWorktree = Object.create(this, { cwd: { value: place?.folder ?? this.cwd } }) as Loader;
  return loadExtensions.call(
    inWorktree,
    place?.isUntrusted() ? paths.filter(isSafeBesideUntrustedCode) : paths,
    ...args,
  );
};

/** `load` loads the project's services with `settings`. A session made from the result works in the worktree. */
export async function workIn(
  place: WorktreePlace,
  settings: SettingsManager,
  load: () => Promise<AgentSessionServices>,
): Promise<AgentSessionServices> {
  places.set(settings, place);
  return { ...(await load()), cwd: place.folder };
}

type LoadMcpConfig = (options: { agentDir: string; cwd: string; projectTrusted: boolean }) => LoadedMcpConfig;

/**
 * Has pi's MCP extension read the project's list of servers. Beside a sandbox, a server also starts in the project's
 * folder, because `node server.js` or `npx` in the worktree would run what a command has written. It is told the
 * worktree as its root.
 */
export async function withWorktreeMcp(
  extensions: readonly InlineExtension[],
  project: string,
  agentDir: string,
  { isSandboxed }: WorktreePlace,
): Promise<InlineExtension[]> {
  const factory: ReturnType<typeof sdk.createMcpExtension> = async (pi) => {
    // pi does not export this function, and loading a second copy of its MCP code is worth it only if there is a list.
    const hasList = [agentDir, join(project, ".pi")].some((folder) => existsSync(join(folder, "mcp.json")));
    const url = new URL("extensions/mcp/config.js", import.meta.resolve("@earendil-works/pi-coding-agent"));
    const module = hasList ? ((await import(url.href)) as { loadMcpConfig: LoadMcpConfig }) : null;
    return sdk.createMcpExtension({
      loadConfig(context) {
        const loaded = module?.loadMcpConfig({ agentDir, cwd: project, projectTrusted: context.isProjectTrusted() });
        for (const server of isSandboxed ? (loaded?.servers ?? []) : []) {
          const { config } = server;
          if ("command" in config && !config.cwd?.startsWith("~"))
            server.config = { ...config, cwd: resolve(project, config.cwd ?? ".") };
        }
        return loaded ?? { servers: [], errors: [] };
      },
    })(pi);
  };
  return extensions.map((each) => (typeof each === "object" && each.name === "mcp" ? { ...each, factory } : each));
}

/** The options with which pi's terminal loads a trusted project's extensions, skills and prompts from another folder. */
export async function projectResourceFlags(project: string, agentDir: string): Promise<string[]> {
  const settingsManager = sdk.SettingsManager.create(project, agentDir, { projectTrusted: true });
  const found = await new sdk.DefaultPackageManager({ cwd: project, agentDir, settingsManager }).resolve();
  const flags = [
    ["--extension", found.extensions],
    ["--skill", found.skills],
    ["--prompt-template", found.prompts],
  ] as const;
  return flags.flatMap(([flag, resources]) =>
    resources.flatMap(({ path, enabled, metadata }) => (enabled && metadata.scope === "project" ? [flag, path] : [])),
  );
}

interface ContextFile {
  readonly path: string;
  readonly content: string;
}

/**
 * `ofProject` are the files that pi has found from the project's folder. In a worktree, the thread's version of a file
 * takes the place of the project's. A file that only the project's folder has, as when git ignores it, still holds.
 */
export function contextFilesOf(
  workspace: Workspace,
  agentDir: string,
  ofProject: readonly ContextFile[],
): ContextFile[] {
  const repository = repositoryOf(workspace);
  if (!repository) return ofProject.filter((file) => !leadsToHiddenFile(workspace, file));
  const { path: worktree, project } = repository;
  // These files are instructions for the model, which a stranger must not give.
  const own = repository.worktree.isUntrusted
    ? []
    : sdk
        .loadProjectContextFiles({ cwd: workspace.record.folder, agentDir })
        .filter((file) => isWithin(file.path, worktree) && !leadsToHiddenFile(workspace, file));
  const inRepository = ofProject.filter(({ path }) => isWithin(path, project.root) && !isWithin(path, agentDir));
  // A thread in the project's own folder could have made one of these a link to a secret.
  const isSecret = ({ path }: ContextFile): boolean =>
    workspace.sandbox !== null && !isWithin(realPath(path), project.root) && !/\.md$/i.test(realPath(path));
  const byName = new Map([
    ...inRepository.filter((file) => !isSecret(file)).map((file) => [relative(project.root, file.path), file] as const),
    ...own.map((file) => [relative(worktree, file.path), file] as const),
  ]);
  const depthOf = (name: string): number => name.split("/").length;
  const inOrder = [...byName].sort(([a], [b]) => depthOf(a) - depthOf(b)).map(([, file]) => file);
  return [...ofProject.filter((file) => !inRepository.includes(file)), ...inOrder];
}

/** pi reads these files outside the sandbox, and a command can make one a link to a secret. */
function leadsToHiddenFile({ sandbox }: Workspace, { path }: ContextFile): boolean {
  if (!sandbox || accessTo(sandbox.rules, realPath(dirname(path))) !== "writable") return false;
  return isHidden(sandbox.rules, realPath(path)) || /^\/(proc|dev)\//.test(realPath(path));
}
