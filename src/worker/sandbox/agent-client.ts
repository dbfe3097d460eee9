/**
 * The session's end of the channel to a sandbox's agent, and what passes over it as JSON. A command can take over the
 * agent, so replies are parsed.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { Server, Socket } from "node:net";
import * as v from "valibot";
import { listProcesses, withDescendants } from "../../host/processes.ts";
import type { Environment } from "./environment.ts";

/** If the agent has not killed a command after this long, the whole sandbox is killed. */
const KILL_GRACE_MS = 1_500;
const ERROR_OUTPUT_KEPT = 2_000;

const messageSchema: v.GenericSchema<unknown, AgentMessage> = v.variant("type", [
  v.object({ type: v.literal("result"), id: v.number(), value: v.optional(v.unknown()) }),
  v.object({ type: v.literal("error"), id: v.number(), message: v.string(), code: v.optional(v.string()) }),
  v.object({
    type: v.literal("output"),
    commandId: v.number(),
    stream: v.picklist(["stdout", "stderr"]),
    data: v.string(),
  }),
]);

type Result<Method extends keyof AgentCalls> = Awaited<ReturnType<AgentCalls[Method]>>;
const nothing = v.optional(v.undefined());
const RESULTS: { readonly [Method in keyof AgentCalls]: v.GenericSchema<unknown, Result<Method>> } = {
  run: v.number(),
  search: v.object({ text: v.string(), isError: v.boolean() }),
  kill: nothing,
  outputOf: v.nullable(v.string()),
  listen: v.number(),
  connect: nothing,
  network: v.string(),
  identify: v.array(v.string()),
  read: v.string(),
  write: nothing,
  makeFolder: nothing,
  access: nothing,
  stat: v.object({ kind: v.picklist(["file", "folder", "other"]), size: v.number() }),
  list: v.array(v.string()),
};

export type OutputListener = (chunk: Buffer, stream: OutputStream) => void;

interface Reply {
  readonly value: unknown;
  readonly handle: unknown;
}

export class AgentClient {
  /** Resolves when the process has ended, to the last of what it printed. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #pending = new Map<number, PromiseWithResolvers<Reply>>();
  readonly #listeners = new Map<number, OutputListener>();
  #network: Promise<string | null> | undefined;
  #lastId = 0;
  #lastReplyAt = 0;
  #endCause: string | null = null;

  constructor(program: string, args: readonly string[], env: Environment) {
    const child = (this.#child = spawn(program, args, {
      cwd: "/",
      env,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      // In a terminal, Ctrl+C is meant for pi.
      detached: true,
    }));
    let output = "";
    child.stderr?.on("data", (chunk: Buffer) => (output = (output + chunk.toString()).slice(-ERROR_OUTPUT_KEPT)));
    child.on("message", (message, handle) => this.#receive(message, handle));
    child.on("disconnect", () => this.kill("a command ended it"));
    this.ended = new Promise((resolve) => {
      child.on("error", (error) => resolve(error.message)).on("close", () => resolve(output));
    });
    void this.ended.then(() => this.kill("a command ended it"));
  }

  /** Why the sandbox ended, or null while it runs. */
  get endCause(): string | null {
    return this.#endCause;
  }

  /** No call is under way, and no background process is left. */
  get isIdle(): boolean {
    return this.#pending.size === 0 && this.listCommands().length === 0;
  }

  /** Nothing has run in the sandbox during the last `ms`, as far as can be known. */
  wasIdleFor(ms: number): boolean {
    return Date.now() - this.#lastReplyAt > ms && this.isIdle;
  }

  async call<Method extends keyof AgentCalls>(
    method: Method,
    ...args: Parameters<AgentCalls[Method]>
  ): Promise<Result<Method>> {
    return v.parse(RESULTS[method], (await this.#request(method, args)).value);
  }

  async listen(port: number): Promise<{ server: Server; port: number }> {
    const { value, handle } = await this.#request("listen", [port]);
    if (!(handle instanceof Server)) throw new Error("The sandbox did not hand over a server.");
    return { server: handle, port: v.parse(RESULTS.listen, value) };
  }

  /** `network` is as in an `Endpoint`. */
  async hasNetwork(network: string): Promise<boolean> {
    return network === (await (this.#network ??= this.call("network").catch(() => null)));
  }

  /** Resolves to null if the endpoint is not in this sandbox's network. */
  async connect({ network, host, port }: Endpoint): Promise<Socket | null> {
    if (!(await this.hasNetwork(network))) return null;
    const { handle } = await this.#request("connect", [host, port]);
    if (!(handle instanceof Socket)) throw new Error("The sandbox did not hand over a connection.");
    return handle;
  }

  /** Resolves to the exit code, also if `signal` has killed the command. */
  run(
    command: Command,
    onOutput: OutputListener,
    signal: AbortSignal | undefined,
    stopSignal: NodeJS.Signals,
  ): Promise<number> {
    return this.#untilStopped(signal, stopSignal, (commandId) => {
      this.#listeners.set(commandId, onOutput);
      return this.call("run", commandId, command).finally(() => this.#listeners.delete(commandId));
    });
  }

  search(request: Search, signal: AbortSignal | undefined): Promise<SearchResult> {
    return this.#untilStopped(signal, "SIGKILL", (commandId) => this.call("search", commandId, request));
  }

  async #untilStopped<T>(
    signal: AbortSignal | undefined,
    stopSignal: NodeJS.Signals,
    start: (commandId: number) => Promise<T>,
  ): Promise<T> {
    signal?.throwIfAborted();
    const commandId = ++this.#lastId;
    let timer: NodeJS.Timeout | undefined;
    const stop = (): void => {
      this.call("kill", commandId, stopSignal).catch(() => {});
      timer = setTimeout(() => this.kill("a command could not be stopped in any other way"), KILL_GRACE_MS);
    };
    signal?.addEventListener("abort", stop);
    try {
      return await start(commandId);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
    }
  }

  /** The names of the programs that commands have running in the sandbox. */
  listCommands(): string[] {
    const all = listProcesses();
    const launched = all.filter(({ pid }) => pid === this.#child.pid);
    const names = new Set(withDescendants(all, launched).map(({ command }) => command));
    return [...names].filter((name) => !["bwrap", "tiller-sandbox"].includes(name));
  }

  /** On Linux, every process in the sandbox ends with it. `cause` completes "The sandbox ended because". */
  kill(cause: string): void {
    this.#endCause ??= cause;
    this.#child.kill("SIGKILL");
    for (const { reject } of this.#pending.values()) reject(this.#endError());
    this.#pending.clear();
  }

  #endError(): Error {
    return new Error(`The sandbox ended because ${this.#endCause}. The next command starts a new one.`);
  }

  #request(method: keyof AgentCalls, args: readonly unknown[]): Promise<Reply> {
    if (this.#endCause !== null) return Promise.reject(this.#endError());
    const request: AgentRequest = { id: ++this.#lastId, method, args };
    const reply = Promise.withResolvers<Reply>();
    this.#pending.set(request.id, reply);
    this.#child.send?.(request, () => {});
    return reply.promise;
  }

  #receive(raw: unknown, handle: unknown): void {
    const parsed = v.safeParse(messageSchema, raw);
    if (!parsed.success) return this.kill("a command interfered with it");
    const message = parsed.output;
    if (message.type === "output")
      return this.#listeners.get(message.commandId)?.(Buffer.from(message.data, "base64"), message.stream);
    this.#lastReplyAt = Date.now();
    const reply = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if (message.type === "result") reply?.resolve({ value: message.value, handle });
    else reply?.reject(Object.assign(new Error(message.message), { code: message.code }));
  }
}

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
  readonly input: string | null;
}

/** One call of pi's grep or find tool. */
export interface Search {
  readonly tool: string;
  readonly input: unknown;
  readonly cwd: string;
  /** pi's own folder, which may have the programs that search. */
  readonly agentDir: string;
}

export interface SearchResult {
  readonly text: string;
  readonly isError: boolean;
}

/** Where a server listens. */
export interface Endpoint {
  /** Its network namespace, as Linux names it in `/proc/PID/ns/net`. */
  readonly network: string;
  readonly host: string;
  readonly port: number;
}

export interface FileInfo {
  readonly kind: "file" | "folder" | "other";
  readonly size: number;
}

/** What the agent does on request. Bytes are in base64. */
export interface AgentCalls {
  /** Resolves to the exit code. Until then, the command's output is sent with `commandId`. */
  run(commandId: number, command: Command): Promise<number>;
  search(commandId: number, request: Search): Promise<SearchResult>;
  /** Signals a command that is still running, with everything that it started, or ends a search. */
  kill(commandId: number, signal: NodeJS.Signals): void;
  /** The end of what a command, and whatever inherited its output, has printed. */
  outputOf(pid: number): string | null;
  /** Listens on the sandbox's loopback interface, and sends the server's handle with the reply. Returns the port. */
  listen(port: number): Promise<number>;
  /** Connects in the sandbox's network, and sends the socket's handle with the reply. */
  connect(host: string, port: number): Promise<void>;
  /** The name of the sandbox's network namespace. Only Linux has one. */
  network(): Promise<string>;
  identify(paths: readonly string[]): string[];
  read(path: string, position: number, length: number): Promise<string>;
  write(path: string, text: string): Promise<void>;
  makeFolder(path: string): Promise<void>;
  access(path: string, mode: number): Promise<void>;
  stat(path: string): Promise<FileInfo>;
  list(path: string): Promise<string[]>;
}

export interface AgentRequest {
  readonly id: number;
  readonly method: keyof AgentCalls;
  readonly args: readonly unknown[];
}

type OutputStream = "stdout" | "stderr";

export type AgentMessage =
  | { readonly type: "result"; readonly id: number; readonly value?: unknown }
  | { readonly type: "error"; readonly id: number; readonly message: string; readonly code?: string | undefined }
  | { readonly type: "output"; readonly commandId: number; readonly stream: OutputStream; readonly data: string };
