/** Starts one sandbox. If any step fails, nothing is left running. */
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { entryPoint } from "../../host/package-files.ts";
import { findProgram, realPath } from "../../host/paths.ts";
import { INTERNAL_ENVIRONMENT } from "../../host/process-family.ts";
import { describeError } from "../../protocol/text.ts";
import { type GitSetting, settingVariables } from "../git/outside.ts";
import { HOST_PATH } from "../git/program.ts";
import { AgentClient } from "./agent-client.ts";
import { explainFailure, launchInBubblewrap } from "./bubblewrap.ts";
import { type Environment, publicNpmSettings, sandboxVariables, withoutSecrets } from "./environment.ts";
import { CONFINED_COMMAND, type ConfinedGit } from "./git-programs/confined-git.ts";
import { type PreparedGit, writeProgram } from "./git-tools.ts";
import type { Launch } from "./launch.ts";
import type { NetworkGate } from "./network-gate.ts";
import { connectNetwork, type Network } from "./network.ts";
import { buildPolicy, type Policy } from "./policy.ts";
import { readUserNpmrc, type RegistryCredential } from "./registries.ts";
import { cacheFolder, SandboxError, sandboxFolders, type SandboxSpec } from "./spec.ts";

const START_TIMEOUT_MS = 30_000;
/** A start fails if something changes a protected path at that moment, as the user's git may. */
const ATTEMPTS = 3;

export interface StartOptions {
  readonly spec: SandboxSpec;
  readonly gate: NetworkGate;
  readonly git: PreparedGit;
  /** More paths to show, such as the folders of skills. */
  readonly readable: readonly string[];
  readonly registries: readonly RegistryCredential[];
}

export interface RunningSandbox {
  readonly agent: AgentClient;
  readonly policy: Policy;
  readonly launch: Launch;
  readonly network: Network;
  /** What each command gets in its environment. */
  readonly variables: Environment;
  /** Resolves when it has ended, and its placeholders are given up. */
  readonly ended: Promise<void>;
}

/** Throws a SandboxError. */
export async function startSandbox(options: StartOptions): Promise<RunningSandbox> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnce(options);
    } catch (error) {
      if (error instanceof SandboxError || attempt === ATTEMPTS)
        throw new SandboxError(`The sandbox cannot start, so nothing runs: ${describeError(error)}`, { cause: error });
    }
  }
}

async function startOnce({ spec, gate, git, readable, registries }: StartOptions): Promise<RunningSandbox> {
  const policy = await buildPolicy(spec, { ...git, readable: [...git.readable, ...readable] });
  const command = [process.execPath, "--optimize-for-size", entryPoint("worker/sandbox-main")];
  const launch = await prepareLaunch(spec, policy, command);
  const { expected } = launch;
  // Commands can read the environment of bubblewrap and of the agent.
  const env = withoutSecrets({ ...process.env, NODE_OPTIONS: undefined, PATH: HOST_PATH });
  const agent = new AgentClient(launch.program, launch.args, { ...env, ...INTERNAL_ENVIRONMENT });
  const ended = agent.ended.then(() => launch.release());
  const timer = setTimeout(() => agent.kill("it took too long to start"), START_TIMEOUT_MS);
  try {
    const seen = await agent.call("identify", [...expected.keys()]).catch(async () => {
      throw new Error(explainFailure(await agent.ended));
    });
    const swapped = [...expected].find(([, identity], index) => seen[index] !== identity);
    if (swapped) throw new Error(`${swapped[0]} keeps changing. Stop what changes it, and try again.`);
    const network = await connectNetwork(agent, gate);
    const variables = {
      ...sandboxVariables({
        temporary: launch.temporary,
        home: launch.home,
        cache: realPath(cacheFolder(spec)),
        proxyPort: network.proxyPort,
        npmrc: writeRegistrySettings(policy, "npmrc", [
          publicNpmSettings(readUserNpmrc()),
          ...registries.flatMap(({ npmrc }) => npmrc),
        ]),
        isRoot: process.getuid?.() === 0,
      }),
      ...netrcVariable(policy, registries),
      ...gitVariables(spec, git, launch),
    };
    if (spec.isForCommands) await installConfinedGit(spec, policy, git, variables, ended);
    return { agent, policy, launch, network, variables, ended };
  } catch (error) {
    agent.kill("it could not start");
    await ended;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function prepareLaunch({ home }: SandboxSpec, policy: Policy, command: readonly string[]): Promise<Launch> {
  if (process.platform === "linux") return launchInBubblewrap(home, policy, command);
  if (process.platform === "darwin") return (await import("./seatbelt.ts")).launchInSeatbelt(policy, command);
  throw new SandboxError("it needs Linux or macOS. On Windows, run tiller in WSL 2.");
}

/** The user's own files are hidden, because they may hold tokens. The copies have only what the owner has passed in. */
function writeRegistrySettings({ gitSocketFolder }: Policy, name: string, lines: readonly string[]): string {
  const file = join(gitSocketFolder, name);
  writeFileAtomic(file, `${lines.join("\n")}\n`, false);
  return file;
}

function netrcVariable(policy: Policy, registries: readonly RegistryCredential[]): Environment {
  const entries = registries.flatMap(({ netrc }) => netrc);
  return entries.length > 0 ? { NETRC: writeRegistrySettings(policy, "netrc", entries) } : {};
}

function gitVariables({ rights }: SandboxSpec, git: PreparedGit, { temporary }: Launch): Environment {
  const isReadOnly = rights === "edit" || rights === "read";
  const inUsersRepository: GitSetting[] = [
    ...git.overrides,
    // git's maintenance, and git-lfs when it only compares a file, write to parts of the git folder that are read-only.
    ["gc.auto", "0"],
    ["maintenance.auto", "false"],
    ...(isReadOnly ? [["lfs.storage", join(temporary, "tiller-lfs")] as const] : []),
  ];
  // The variables apply to every repository. The model's commands may make others, which must keep their own remotes.
  const settings = rights === "edit" ? inUsersRepository.filter(([key]) => !key.endsWith(".vcs")) : inUsersRepository;
  return { GIT_CONFIG_SYSTEM: git.systemSettingsFile, ...(rights !== "worktree" && settingVariables(settings)) };
}

/** Writes the `git` that programs outside the sandbox use in the thread's folder: see git-programs/confined-git.ts. */
async function installConfinedGit(
  spec: SandboxSpec,
  policy: Policy,
  { programs }: PreparedGit,
  variables: Environment,
  ended: Promise<void>,
): Promise<void> {
  const git = findProgram(["git"], policy.trustedPath);
  if (git === null) return;
  const launch = await prepareLaunch(spec, { ...policy, keepsHome: false }, CONFINED_COMMAND);
  void ended.then(() => launch.release());
  const { program, args } = launch;
  const file = join(sandboxFolders(spec).outside, "git.json");
  const root = policy.repository?.root ?? realPath(spec.root);
  const confined: ConfinedGit = {
    root,
    git,
    program,
    args,
    variables: { ...variables, PATH: `${programs}:${HOST_PATH}` },
  };
  writeFileAtomic(file, JSON.stringify(confined), false);
  writeProgram(join(dirname(file), "git"), ["git", file]);
}
