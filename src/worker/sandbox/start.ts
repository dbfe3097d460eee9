/** Starts one sandbox. If any step fails, nothing is left running. */
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { entryPoint } from "../../host/package-files.ts";
import { INTERNAL_ENVIRONMENT } from "../../host/process-family.ts";
import { describeError } from "../../protocol/text.ts";
import { AgentClient } from "./agent-client.ts";
import { explainFailure, launchInBubblewrap } from "./bubblewrap.ts";
import { type Environment, publicNpmSettings, sandboxVariables, withoutSecrets } from "./environment.ts";
import type { Launch } from "./launch.ts";
import type { NetworkGate } from "./network-gate.ts";
import { connectNetwork } from "./network.ts";
import { inspect, realPath } from "./paths.ts";
import { buildPolicy, type Policy } from "./policy.ts";
import { cacheFolder, filesFolder, SandboxError, type SandboxSpec } from "./spec.ts";

const START_TIMEOUT_MS = 30_000;
/** A start fails if something changes a protected path at that moment, as another thread's git may. */
const ATTEMPTS = 3;

export interface RunningSandbox {
  readonly agent: AgentClient;
  readonly policy: Policy;
  /** What each command gets in its environment. */
  readonly variables: Environment;
  /** Ends the sandbox if its rules have stopped holding. */
  verify(): void;
  /** Resolves when it has ended, and its placeholders are given up. */
  readonly ended: Promise<void>;
}

/** Tells the thread something. */
export type Warn = (cause: string) => void;

/** Throws a SandboxError. */
export async function startSandbox(spec: SandboxSpec, gate: NetworkGate, warn: Warn): Promise<RunningSandbox> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnce(spec, gate, warn);
    } catch (error) {
      if (error instanceof SandboxError || attempt === ATTEMPTS)
        throw new SandboxError(`The sandbox cannot start, so nothing runs: ${describeError(error)}`, { cause: error });
    }
  }
}

async function startOnce(spec: SandboxSpec, gate: NetworkGate, warn: Warn): Promise<RunningSandbox> {
  const policy = await buildPolicy(spec);
  const launch = await prepareLaunch(spec, policy);
  const { guard, expected } = launch;
  // Commands can read the environment of bubblewrap and of the agent.
  const env = withoutSecrets({ ...process.env, NODE_OPTIONS: undefined });
  const agent = new AgentClient(launch.program, launch.args, { ...env, ...INTERNAL_ENVIRONMENT });
  const ended = agent.ended.then(() => {
    guard?.stop();
    launch.release();
  });
  const onChange = (path: string): void => {
    if (agent.endCause !== null) return;
    const cause = `${path} was changed from outside`;
    const commands = agent.listCommands();
    agent.kill(cause);
    if (commands.length > 0) warn(`The sandbox had to restart, because ${cause}. These ended: ${commands.join("; ")}`);
  };
  guard?.start(onChange);
  const timer = setTimeout(() => agent.kill("it took too long to start"), START_TIMEOUT_MS);
  try {
    const seen = await agent.call("identify", [...expected.keys()]).catch(async () => {
      throw new Error(explainFailure(await agent.ended));
    });
    const swapped = [...expected].find(([, identity], index) => seen[index] !== identity);
    if (swapped) throw new Error(`${swapped[0]} keeps changing. Stop what changes it, and try again.`);
    const variables = sandboxVariables({
      temporary: launch.temporary,
      cache: realPath(cacheFolder(spec)),
      proxyPort: await connectNetwork(agent, gate, launch.hasOwnNetwork ? spec.settings.hosts : []),
      npmrc: copyNpmSettings(spec),
      isRoot: process.getuid?.() === 0,
    });
    const verify = (): void => {
      const changed = guard?.findChange();
      if (changed) onChange(changed);
    };
    return { agent, policy, variables, verify, ended };
  } catch (error) {
    agent.kill("it could not start");
    await ended;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function prepareLaunch({ home }: SandboxSpec, policy: Policy): Promise<Launch> {
  const command = [process.execPath, "--optimize-for-size", entryPoint("worker/sandbox-main")];
  if (process.platform === "linux") return launchInBubblewrap(home, policy, command);
  if (process.platform === "darwin") return (await import("./seatbelt.ts")).launchInSeatbelt(policy, command);
  throw new SandboxError("it needs Linux or macOS. On Windows, run tiller in WSL 2.");
}

/** The user's `.npmrc` is hidden, because it may hold tokens, but it may also name the registry. */
function copyNpmSettings(spec: SandboxSpec): string {
  const original = process.env.NPM_CONFIG_USERCONFIG ?? join(homedir(), ".npmrc");
  const copy = join(realPath(filesFolder(spec)), "npmrc");
  const text = inspect(realPath(original))?.isFile() ? readFileSync(original, "utf8") : "";
  writeFileAtomic(copy, publicNpmSettings(text), false);
  return copy;
}
