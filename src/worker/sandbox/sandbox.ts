/** A thread's sandbox. It lives as long as the session, and is started again if it ends. */
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isWithin, realPath } from "../../host/paths.ts";
import { loopbackPorts, type SandboxSettings } from "../../host/project.ts";
import type { Decision, Question } from "../../protocol/dialogs.ts";
import { type GitSandbox, withGitIn } from "../git/confinement.ts";
import type { GitLayout } from "../git/layout.ts";
import { git, HOST_PATH, splitNul } from "../git/run.ts";
import { repositoryOf, type ThreadPlace, type ThreadRepository } from "../git/thread-repository.ts";
import { commandVariables } from "../secrets/command-variables.ts";
import type { AgentClient, Endpoint, OutputListener } from "./agent-client.ts";
import { type Environment, withoutSecrets, withProjectVariables } from "./environment.ts";
import { GitTools } from "./git-tools.ts";
import { Allowances, Grants } from "./grants.ts";
import { NetworkGate } from "./network-gate.ts";
import { isHidden, type Rule } from "./policy.ts";
import { forUntrustedCode, type PrivateFolders, sandboxFolders, type SandboxSpec } from "./spec.ts";
import { type RunningSandbox, startSandbox } from "./start.ts";
import { SandboxWatch, type Warn } from "./watch.ts";

/** A command can freeze the agent, and `/ps` must still answer. */
const OUTPUT_TIMEOUT_MS = 500;
/** The cause of a restart that ended nothing, so that nobody needs to hear of it. */
const QUIET_RESTART = "its rules changed";
const CLOSED = "The sandbox has ended with its session.";
/** Where tiller's git writes objects if the repository's git folder is read-only. It is in the temporary folder. */
const OBJECTS_FOLDER = "tiller-objects";

interface RunOptions {
  readonly cwd: string;
  /** The environment that the command would have outside. What looks like a secret is left out. */
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** It is a command, or git with its hooks, and so gets the variables of the project's `env`. */
  readonly isCommand?: boolean;
  /** The command is tiller's git, which may write objects although the repository's git folder is read-only. */
  readonly writesObjects?: boolean;
  /** Variables of tiller's own, which are passed as they are. */
  readonly ownEnv?: Environment;
  readonly input?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** What `signal` sends to the command. The default is SIGKILL. */
  readonly stopSignal?: NodeJS.Signals;
  readonly onOutput: OutputListener;
}

/** Resolves to null if nobody answered. `signal` withdraws the question. */
export type AskOwner = (question: Question, signal?: AbortSignal) => Promise<Decision | null>;

/** What all sandboxes of one thread have in common. */
interface Shared {
  readonly grants: Grants;
  readonly allowances: Allowances;
  readonly gate: NetworkGate;
  readonly gitTools: GitTools;
}

/** What the first sandbox of a thread is given. */
interface Owner {
  readonly ask: AskOwner;
  readonly repository: ThreadRepository | null;
  /** The allowed hosts as the settings have them now. The default is those of the spec. */
  readonly hosts?: () => readonly string[];
}

interface Instance extends RunningSandbox {
  readonly watch: SandboxWatch;
  /** Identifies the folders and the credentials that the owner had allowed when it started. */
  readonly allowed: string;
}

/**
 * Returns null if the thread's project has no sandbox. Without `ask`, only the allowed hosts can be reached. A worktree
 * must have its git folder by now.
 */
export function sandboxFor(
  { home, agentDir, projects }: PrivateFolders,
  place: ThreadPlace,
  ask: AskOwner = () => Promise.resolve(null),
  name: string = place.threadId,
): Sandbox | null {
  const { project, folder } = place.record;
  const { sandbox: configured } = project;
  if (!configured) return null;
  // The owner can trust the code while the session is open.
  const isUntrusted = (): boolean => place.record.worktree?.isUntrusted === true;
  const restrict = (settings: SandboxSettings): SandboxSettings =>
    isUntrusted() ? forUntrustedCode(settings) : settings;
  const repository = repositoryOf(place);
  const spec: SandboxSpec = {
    home,
    agentDir,
    projects,
    threadId: name,
    projectFolder: project.folder,
    get settings(): SandboxSettings {
      return restrict(configured);
    },
    get isUntrusted(): boolean {
      return isUntrusted();
    },
    root: repository?.path ?? folder,
    folder,
    rights: repository ? "worktree" : "edit",
    isForCommands: true,
    alsoReadable: repository ? [repository.store.folder, repository.sharedFolder] : [],
  };
  const hosts = (): readonly string[] => restrict(place.record.project.sandbox ?? { hosts: [], write: [] }).hosts;
  return new Sandbox(spec, { ask, repository, hosts });
}

export class Sandbox implements GitSandbox {
  readonly spec: SandboxSpec;
  /** Is called when a change from outside has ended processes in the sandbox. */
  onWarning: Warn = () => {};
  readonly #shared: Shared;
  readonly #instances = new Set<Instance>();
  readonly #revealed = new Set<string>();
  #starting: Promise<Instance> | null = null;
  #running: Instance | null = null;
  #restartNote: string | null = null;
  #companion: Sandbox | null = null;
  #readOnly: Sandbox | null = null;
  #isClosed = false;

  constructor(spec: SandboxSpec, from: Shared | Owner) {
    this.spec = spec;
    if ("grants" in from) {
      this.#shared = from;
      return;
    }
    const { home, projectFolder, settings } = spec;
    const { ask, repository, hosts = (): readonly string[] => settings.hosts } = from;
    const grants = new Grants(home, projectFolder, () => (spec.isUntrusted ? sandboxFolders(spec).grants : null));
    const confirmPush = async (question: Question, signal: AbortSignal): Promise<boolean> =>
      (await ask(question, signal))?.button === "yes";
    this.#shared = {
      grants,
      allowances: new Allowances(grants, projectFolder),
      gate: new NetworkGate(hosts, grants, (host) => ask({ kind: "host", host })),
      gitTools: new GitTools(spec, this, { projectFolder, repository, confirmPush }),
    };
  }

  get grants(): Grants {
    return this.#shared.grants;
  }

  get allowances(): Allowances {
    return this.#shared.allowances;
  }

  get gate(): NetworkGate {
    return this.#shared.gate;
  }

  /** The rules of the latest start. */
  get rules(): readonly Rule[] {
    return this.#running?.policy.rules ?? [];
  }

  /** The PATH for programs outside the sandbox. With it, `git` runs inside whenever it is used in the thread's folder. */
  get outsidePath(): string {
    return `${sandboxFolders(this.spec).outside}:${HOST_PATH}`;
  }

  /** Starts the sandbox unless it is running. Throws a SandboxError if it cannot. */
  async agent(): Promise<AgentClient> {
    return (await this.#ensureRunning()).agent;
  }

  /** Resolves to the exit code. */
  async run(program: string, args: readonly string[], options: RunOptions): Promise<number> {
    const { cwd, env = process.env, ownEnv, input = null, signal, stopSignal = "SIGKILL", onOutput } = options;
    const { programs } = await this.#shared.gitTools.prepare();
    const running = await this.#ensureRunning();
    const { agent, variables } = running;
    const objects = options.writesObjects ? this.#objectVariables(running) : {};
    // git accepts only a folder that exists, and a command may have emptied the temporary folder.
    if (objects.GIT_OBJECT_DIRECTORY) await agent.call("makeFolder", objects.GIT_OBJECT_DIRECTORY);
    // npm reads its variables in either case, so an inherited one could override the sandbox's.
    const inherited = Object.entries(withoutSecrets(env)).filter(([name]) => !(name.toLowerCase() in variables));
    const allowed = this.allowances
      .list("variable")
      .flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]]));
    const ofProject = options.isCommand ? commandVariables() : {};
    // The settings may have allowed another port of the machine since the sandbox started.
    if (options.isCommand) await this.#forwardPorts(running);
    const folders = [ofProject.PATH ?? [], env.PATH ?? HOST_PATH].flat().flatMap((path) => path.split(":"));
    const PATH = [programs, ...new Set(folders)]
      .filter((folder) => folder !== sandboxFolders(this.spec).outside)
      .join(":");
    const own = withProjectVariables(variables, ofProject);
    const full = { ...Object.fromEntries([...inherited, ...allowed]), ...own, PATH, ...objects, ...ownEnv };
    return agent.run({ program, args, cwd, input, env: full }, onOutput, signal, stopSignal);
  }

  /** Makes these paths readable from the next command on, unless they are in a credential store. */
  reveal(paths: readonly string[]): void {
    for (const path of paths) if (isHidden(this.rules, realPath(path))) this.#revealed.add(path);
  }

  /** Resolves to the ports among those allowed that commands cannot reach at `localhost`. */
  async forwardAllowedPorts(): Promise<number[]> {
    return this.#forwardPorts(await this.#ensureRunning());
  }

  /** "Allow once" and "Deny" hold for one run. A background process must not keep a folder for longer. */
  forgetAnswers(): void {
    this.gate.forgetAnswers();
    if (this.allowances.forgetOnce()) this.#running?.agent.kill("a folder was allowed for one run only");
  }

  /** Whether `connect` reaches that network. It does not reach the one of the read-only sandbox. */
  async hasNetwork(network: string): Promise<boolean> {
    return (await Promise.all([...this.#instances].map(({ agent }) => agent.hasNetwork(network)))).includes(true);
  }

  /** Connects to a server that a command has started. Resolves to null if it is in none of this sandbox's networks. */
  async connect(endpoint: Endpoint): Promise<Socket | null> {
    for (const { agent } of this.#instances) {
      const socket = agent.endCause === null ? await agent.connect(endpoint) : null;
      if (socket) return socket;
    }
    return null;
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
    const variant = this.#createVariant(changes);
    return use(variant).finally(() => variant.close());
  }

  /** Like `withVariant`, for a second sandbox that is used often. It ends with this one. */
  companion(changes: Partial<SandboxSpec>): Sandbox {
    return (this.#companion ??= this.#createVariant(changes));
  }

  /** A second sandbox for commands, in which they cannot change the thread's folder. */
  get readOnly(): Sandbox {
    if (this.#isClosed) throw new Error(CLOSED);
    if (this.#readOnly) return this.#readOnly;
    this.#readOnly = new Sandbox({ ...this.spec, isReadOnly: true }, this.#shared);
    for (const path of this.#revealed) this.#readOnly.#revealed.add(path);
    return this.#readOnly;
  }

  /** Ends that second sandbox, with whatever was left running in it. */
  async closeReadOnly(): Promise<void> {
    const sandbox = this.#readOnly;
    this.#readOnly = null;
    await sandbox?.close();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.closeReadOnly();
    await this.#companion?.close();
    await this.#starting?.catch(() => {});
    for (const { agent } of this.#instances) agent.kill("its session was closed");
    await Promise.all([...this.#instances].map(({ watch }) => watch.done));
    if (this.spec.isForCommands && !this.spec.isReadOnly) this.#shared.gitTools.close();
  }

  #objectVariables({ policy, launch }: RunningSandbox): Environment {
    if (!policy.repository || !["edit", "read"].includes(this.spec.rights)) return {};
    return {
      GIT_OBJECT_DIRECTORY: join(launch.temporary, OBJECTS_FOLDER),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(policy.repository.commonDir, "objects")),
    };
  }

  #createVariant(changes: Partial<SandboxSpec>): Sandbox {
    const variant = new Sandbox({ ...this.spec, ...changes, isForCommands: false }, this.#shared);
    // It watches the same paths, and can be the first to set a command's file aside.
    variant.onWarning = (cause): void => this.onWarning(cause);
    return variant;
  }

  /** Only a restart can change a sandbox's folders. */
  #describeAllowed(): string {
    const { allowances } = this;
    return JSON.stringify([
      allowances.list("read"),
      allowances.list("write"),
      allowances.registries,
      [...this.#revealed],
      this.spec.isUntrusted,
    ]);
  }

  /** With `mustBeCurrent`, a sandbox that lacks a folder which is now allowed is restarted, even if it runs something. */
  async applyAllowances(mustBeCurrent: boolean): Promise<void> {
    const last = this.#running;
    if (!last || last.allowed === this.#describeAllowed() || !(mustBeCurrent || last.agent.isIdle)) return;
    last.agent.kill(last.agent.isIdle ? QUIET_RESTART : "the owner allowed it more");
    await this.#ensureRunning();
  }

  #ensureRunning(): Promise<Instance> {
    if (this.#isClosed) return Promise.reject(new Error(CLOSED));
    if (this.#starting) return this.#starting;
    const last = this.#running;
    last?.watch.check();
    if (last?.agent.endCause === null && last.watch.retiredBecause === null) return Promise.resolve(last);
    return (this.#starting = this.#start(last).finally(() => (this.#starting = null)));
  }

  async #start(last: Instance | null): Promise<Instance> {
    if (last) await this.#noteRestart(last);
    const { spec, allowances, gate } = this;
    const [read, write] = [
      [...(spec.settings.read ?? []), ...allowances.list("read")],
      [...spec.settings.write, ...allowances.list("write")],
    ];
    const allowed = this.#describeAllowed();
    const running = await startSandbox({
      spec: { ...spec, settings: { ...spec.settings, read, write } },
      gate,
      git: await this.#shared.gitTools.prepare(),
      readable: [...this.#revealed],
      registries: allowances.registries,
    });
    const watch = new SandboxWatch(
      running,
      (...args) => this.#listUncommitted(...args),
      (cause) => this.onWarning(cause),
    );
    const instance = { ...running, watch, allowed };
    this.#instances.add(instance);
    void watch.done.then(() => this.#instances.delete(instance));
    await this.#forwardPorts(instance);
    return (this.#running = instance);
  }

  /** Notes what the model should know about the last sandbox, and waits for it to end unless it still runs something. */
  async #noteRestart({ agent, watch }: Instance): Promise<void> {
    if (agent.endCause === null && !agent.isIdle) {
      this.#restartNote = `Commands now run in a new sandbox, because ${watch.retiredBecause}. Earlier background processes go on, but cannot be reached from it.`;
      return;
    }
    agent.kill(QUIET_RESTART);
    if (![QUIET_RESTART, watch.retiredBecause].includes(agent.endCause))
      this.#restartNote = `The sandbox was restarted because ${agent.endCause}. Any background processes have ended.`;
    await watch.done;
  }

  async #forwardPorts({ launch, network }: RunningSandbox): Promise<number[]> {
    const allowed = (): number[] => (launch.hasOwnNetwork ? loopbackPorts(this.gate.allowed) : []);
    const failed: number[] = [];
    for (const port of allowed())
      if (!(await network.forwardPort(port, () => allowed().includes(port)))) failed.push(port);
    return failed;
  }

  /** A command may have taken over this sandbox's agent, so git runs in another. */
  #listUncommitted({ root }: GitLayout, paths: readonly string[]): Promise<string[]> {
    return this.withVariant({ root, folder: root, rights: "read" }, async (variant) => {
      const args = ["ls-files", "-z", "--modified", "--others", "--", ...paths.filter((path) => isWithin(path, root))];
      const listed = await withGitIn(variant, () => git(root, args, { env: { GIT_LITERAL_PATHSPECS: "1" } }));
      return splitNul(listed).map((path) => join(root, path.replace(/\/$/, "")));
    });
  }
}
