/** A thread's sandbox. It lives as long as the session, and is started again if it ends. */
import { setTimeout as sleep } from "node:timers/promises";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import type { GitSandbox } from "../git/confinement.ts";
import type { AgentClient, OutputListener } from "./agent-client.ts";
import { type Environment, withoutSecrets } from "./environment.ts";
import { Grants } from "./grants.ts";
import { type AskAboutHost, NetworkGate } from "./network-gate.ts";
import { accessTo, type Rule } from "./rules.ts";
import type { PrivateFolders, SandboxSpec } from "./spec.ts";
import { type RunningSandbox, startSandbox, type Warn } from "./start.ts";

/** A command can freeze the agent, and `/ps` must still answer. */
const OUTPUT_TIMEOUT_MS = 500;

export interface RunOptions {
  readonly cwd: string;
  /** The environment that the command would have outside. What looks like a secret is left out. */
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** Variables of tiller's own, which are passed as they are. */
  readonly ownEnv?: Environment;
  readonly input?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** What `signal` sends to the command. The default is SIGKILL. */
  readonly stopSignal?: NodeJS.Signals;
  readonly onOutput: OutputListener;
}

/** Returns null if the thread's project has no sandbox. Without `ask`, only the allowed hosts can be reached. */
export function sandboxFor(
  { home, agentDir }: PrivateFolders,
  threadId: string,
  { project, folder, worktree }: WorkspaceRecord,
  ask?: AskAboutHost,
): Sandbox | null {
  if (!project.sandbox) return null;
  const place = { projectFolder: project.folder, root: worktree?.path ?? folder, folder };
  return new Sandbox({ home, agentDir, threadId, ...place, settings: project.sandbox, isCheckingOut: false }, ask);
}

export class Sandbox implements GitSandbox {
  readonly spec: SandboxSpec;
  readonly grants: Grants;
  readonly gate: NetworkGate;
  /** Is called when a change from outside has ended processes in the sandbox. */
  onWarning: Warn = () => {};
  readonly #ask: AskAboutHost;
  #starting: Promise<RunningSandbox> | null = null;
  #running: RunningSandbox | null = null;
  #restartNote: string | null = null;
  #companion: Sandbox | null = null;
  #isClosed = false;

  constructor(spec: SandboxSpec, ask: AskAboutHost = () => Promise.resolve(null)) {
    this.spec = spec;
    this.#ask = ask;
    this.grants = new Grants(spec.home, spec.projectFolder);
    this.gate = new NetworkGate(spec.settings.hosts, this.grants, ask);
  }

  /** The rules of the latest start. */
  get rules(): readonly Rule[] {
    return this.#running?.policy.rules ?? [];
  }

  /** Starts the sandbox unless it is running. Throws a SandboxError if it cannot. */
  async agent(): Promise<AgentClient> {
    return (await this.#ensureRunning()).agent;
  }

  /** Resolves to the exit code. */
  async run(program: string, args: readonly string[], options: RunOptions): Promise<number> {
    const { cwd, env = process.env, ownEnv, input = null, signal, stopSignal = "SIGKILL", onOutput } = options;
    const { agent, variables } = await this.#ensureRunning();
    // npm reads its variables in either case, so an inherited one could override the sandbox's.
    const inherited = Object.entries(withoutSecrets(env)).filter(([name]) => !(name.toLowerCase() in variables));
    const command = { program, args, cwd, input, env: { ...Object.fromEntries(inherited), ...variables, ...ownEnv } };
    return agent.run(command, onOutput, signal, stopSignal);
  }

  /** Returns those of the paths that commands cannot change. */
  async findUnwritable(paths: readonly string[]): Promise<string[]> {
    const { policy } = await this.#ensureRunning();
    return paths.filter((path) => accessTo(policy.rules, path) !== "writable");
  }

  /** `pid` is as the sandbox sees it. */
  async outputOf(pid: number): Promise<string | null> {
    const output = this.#running?.agent.call("outputOf", pid).catch(() => null) ?? null;
    return Promise.race([output, sleep(OUTPUT_TIMEOUT_MS, null, { ref: false })]);
  }

  /** What the model should be told about what has happened since the last call. */
  takeNotes(): string[] {
    const notes = [...(this.#restartNote ? [this.#restartNote] : []), ...this.gate.takeNotes()];
    this.#restartNote = null;
    return notes;
  }

  /** Runs `use` with a second sandbox of the same thread, which ends afterwards. */
  async withVariant<T>(changes: Partial<SandboxSpec>, use: (sandbox: Sandbox) => Promise<T>): Promise<T> {
    const variant = new Sandbox({ ...this.spec, ...changes }, this.#ask);
    return use(variant).finally(() => variant.close());
  }

  /** Like `withVariant`, for a second sandbox that is used often. It ends with this one. */
  companion(changes: Partial<SandboxSpec>): Sandbox {
    return (this.#companion ??= new Sandbox({ ...this.spec, ...changes }));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#companion?.close();
    await this.#starting?.catch(() => {});
    this.#running?.agent.kill("its session was closed");
    await this.#running?.ended;
  }

  #ensureRunning(): Promise<RunningSandbox> {
    if (this.#isClosed) return Promise.reject(new Error("The sandbox has ended with its session."));
    if (this.#starting) return this.#starting;
    const last = this.#running;
    if (last?.agent.endCause === null) last.verify();
    if (last?.agent.endCause === null) return Promise.resolve(last);
    return (this.#starting = this.#start(last).finally(() => (this.#starting = null)));
  }

  async #start(last: RunningSandbox | null): Promise<RunningSandbox> {
    if (last) {
      this.#restartNote = `The sandbox was restarted because ${last.agent.endCause}. Any background processes have ended.`;
      await last.ended;
    }
    return (this.#running = await startSandbox(this.spec, this.gate, (cause) => this.onWarning(cause)));
  }
}
