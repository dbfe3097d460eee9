/** Starts one sandbox, and connects it to the network. If any step fails, nothing is left running. */
import { connect, type Server, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { entryPoint } from "../../host/package-files.ts";
import { findProgram, realPath } from "../../host/paths.ts";
import { INTERNAL_ENVIRONMENT } from "../../host/processes.ts";
import { describeError } from "../../protocol/text.ts";
import { type GitSetting, settingVariables } from "../git/outside.ts";
import { HOST_PATH } from "../git/run.ts";
import { AgentClient } from "./agent-client.ts";
import { explainFailure, launchInBubblewrap } from "./bubblewrap.ts";
import { CONFINED_COMMAND, type ConfinedGit } from "./confined-git.ts";
import {
  type Environment,
  publicNpmSettings,
  readUserNpmrc,
  type RegistryCredential,
  sandboxVariables,
  withoutSecrets,
} from "./environment.ts";
import { type PreparedGit, writeProgram } from "./git-tools.ts";
import type { Launch } from "./mounts.ts";
import type { NetworkGate } from "./network-gate.ts";
import { buildPolicy, type Policy } from "./policy.ts";
import { cacheFolder, SandboxError, sandboxFolders, type SandboxSpec } from "./spec.ts";

const START_TIMEOUT_MS = 30_000;
/** A start fails if something changes a protected path at that moment, as the user's git may. */
const ATTEMPTS = 3;

interface StartOptions {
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
    if (spec.isForCommands && !spec.isReadOnly) await installConfinedGit(spec, policy, git, variables, ended);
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

/** Writes the `git` that programs outside the sandbox use in the thread's folder: see confined-git.ts. */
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

/** The sockets belong to the session process, which a command must not be able to starve of file descriptors. */
const CONNECTIONS_LIMIT = 256;

interface Network {
  /** The proxy's port in the sandbox. */
  readonly proxyPort: number;
  /**
   * Makes a port of the machine reachable at `localhost`, which commands use without the proxy, for as long as `isAllowed`
   * says so. Resolves to false if the port is taken in the sandbox, or is below 1024. It is then reachable through the proxy.
   */
  forwardPort(port: number, isAllowed: () => boolean): Promise<boolean>;
}

/**
 * Connects a running sandbox to the proxy, and to the ports of this machine that the owner has allowed. Everything is
 * closed when the sandbox ends.
 */
async function connectNetwork(agent: AgentClient, gate: NetworkGate): Promise<Network> {
  const serve = (server: Server, onConnection: (socket: Socket) => void): void => {
    const sockets = new Set<Socket>();
    server.maxConnections = CONNECTIONS_LIMIT;
    server.on("error", () => {});
    server.on("connection", (socket) => {
      sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
      onConnection(socket);
    });
    void agent.ended.then(() => {
      server.close();
      for (const socket of sockets) socket.destroy();
    });
  };

  const { server, port } = await agent.listen(0);
  let proxy: Promise<(socket: Socket) => void> | undefined;
  serve(server, (socket) => {
    proxy ??= import("./proxy.ts").then(({ createProxy }) => createProxy(gate));
    void proxy.then((accept) => accept(socket));
  });
  const forwarded = new Set<number>();
  async function forwardPort(wanted: number, isAllowed: () => boolean): Promise<boolean> {
    const listener = forwarded.has(wanted) ? null : await agent.listen(wanted).catch(() => null);
    if (!listener) return forwarded.has(wanted);
    forwarded.add(wanted);
    serve(listener.server, (socket) => {
      if (isAllowed()) return forward(socket, wanted);
      socket.resetAndDestroy();
      listener.server.close();
      forwarded.delete(wanted);
    });
    return true;
  }
  return { proxyPort: port, forwardPort };
}

function forward(socket: Socket, port: number): void {
  socket.allowHalfOpen = true;
  pipeline(socket, connect({ host: "localhost", port, allowHalfOpen: true }), socket, () => {});
}
