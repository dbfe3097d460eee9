/**
 * The entry point of the agent: the one long-lived process in a sandbox. It starts the commands and opens the files for
 * the session, so the kernel alone judges each path. It has no more rights than a command, and is not trusted.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { access, constants, type FileHandle, mkdir, open, readdir, readlink, stat } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { constants as systemConstants } from "node:os";
import { identityOf } from "../host/paths.ts";
import { listProcesses, sendSignal, signalAll, withDescendants } from "../host/processes.ts";
import type { AgentCalls, AgentMessage, AgentRequest } from "./sandbox/agent-client.ts";
import { search } from "./tools/search.ts";

/** As in pi, a command whose background process keeps its output open is over once that has been quiet for this long. */
const QUIET_MS = 100;
const OUTPUT_KEPT_BYTES = 16_384;

// With Node's own name, a command's `pkill node` would end the sandbox.
process.title = "tiller-sandbox";

/** `done` is called when the message has left this process. */
const send = (message: AgentMessage, done: () => void = () => {}): void => void process.send?.(message, done);

const calls: Omit<AgentCalls, "listen" | "connect"> = {
  ...commandCalls(),
  network: () => readlink("/proc/self/ns/net"),
  identify: (paths) => paths.map(identityOf),
  read: (path, position, length) =>
    withFile(path, constants.O_RDONLY, async (file) => {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), { position });
      return buffer.toString("base64", 0, bytesRead);
    }),
  write: (path, text) =>
    withFile(path, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC, (file) => file.writeFile(text)),
  makeFolder: async (path) => {
    await mkdir(path, { recursive: true });
  },
  access: (path, mode) => access(path, mode),
  async stat(path) {
    const stats = await stat(path);
    return { kind: stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other", size: stats.size };
  },
  list: (path) => readdir(path),
};

/** Without O_NONBLOCK, opening a named pipe would occupy one of Node's few file threads for ever. */
async function withFile<T>(path: string, flags: number, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, flags | constants.O_NONBLOCK);
  return use(file).finally(() => file.close());
}

/** The session accepts the connections itself. A listening socket stays in the network namespace that created it. */
async function handOverServer(id: number, port: number): Promise<void> {
  const server = createServer().listen(port, "127.0.0.1");
  await once(server, "listening");
  const reply: AgentMessage = { type: "result", id, value: (server.address() as AddressInfo).port };
  process.send?.(reply, server, () => server.close());
}

/** A connected socket also stays in its network namespace, so the session can use it to reach a server in the sandbox. */
async function handOverConnection(id: number, host: string, port: number): Promise<void> {
  // Node closes this copy only after the session has confirmed its own. Unless paused, it would read and discard data.
  const socket = connect({ host, port })
    .pause()
    .on("error", () => {});
  await once(socket, "connect");
  const reply: AgentMessage = { type: "result", id };
  process.send?.(reply, socket, () => {});
}

async function answer({ id, method, args }: AgentRequest): Promise<void> {
  try {
    if (method === "listen") await handOverServer(id, Number(args[0]));
    else if (method === "connect") await handOverConnection(id, String(args[0]), Number(args[1]));
    else send({ type: "result", id, value: await Reflect.apply(calls[method], null, args) });
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    send({ type: "error", id, message, code });
  }
}

process.on("message", (request: AgentRequest) => void answer(request));
process.on("disconnect", () => process.exit());

/** The agent's side of running commands. */
function commandCalls(): Pick<AgentCalls, "run" | "search" | "kill" | "outputOf"> {
  const pidsByCommand = new Map<number, number>();
  const searches = new Map<number, AbortController>();
  const outputsByPid = new Map<number, Buffer>();

  const run: AgentCalls["run"] = (commandId, { program, args, cwd, env, input }) =>
    new Promise((resolve, reject) => {
      const stdin = input === null ? "ignore" : "pipe";
      const child = spawn(program, args, { cwd, env, detached: true, stdio: [stdin, "pipe", "pipe"] });
      child.on("error", reject);
      const { pid } = child;
      if (pid === undefined) return;
      pidsByCommand.set(commandId, pid);
      child.stdin?.on("error", () => {}).end(input);

      let unsentChunks = 0;
      let quietTimer: NodeJS.Timeout | undefined;
      const finish = (): void => {
        clearTimeout(quietTimer);
        pidsByCommand.delete(commandId);
        resolve(child.exitCode ?? 128 + systemConstants.signals[child.signalCode ?? "SIGKILL"]);
      };
      for (const stream of ["stdout", "stderr"] as const) {
        child[stream]?.on("data", (chunk: Buffer) => {
          const kept = [outputsByPid.get(pid) ?? Buffer.alloc(0), chunk.subarray(-OUTPUT_KEPT_BYTES)];
          outputsByPid.set(pid, Buffer.concat(kept).subarray(-OUTPUT_KEPT_BYTES));
          if (!pidsByCommand.has(commandId)) return;
          // A command that prints faster than the session reads has to wait, so that memory stays bounded.
          child[stream]?.pause();
          unsentChunks++;
          send({ type: "output", commandId, stream, data: chunk.toString("base64") }, () => {
            unsentChunks--;
            quietTimer?.refresh();
            child[stream]?.resume();
          });
        });
      }
      child.on("exit", () => (quietTimer = setTimeout(() => unsentChunks === 0 && finish(), QUIET_MS)));
      child.on("close", () => {
        outputsByPid.delete(pid);
        finish();
      });
    });

  return {
    run,
    search(commandId, request): ReturnType<AgentCalls["search"]> {
      const controller = new AbortController();
      searches.set(commandId, controller);
      return search(request, controller.signal).finally(() => searches.delete(commandId));
    },
    kill(commandId, signal): void {
      searches.get(commandId)?.abort();
      const pid = pidsByCommand.get(commandId);
      if (pid === undefined) return;
      const all = listProcesses();
      const roots = all.filter(({ group }) => group === pid);
      signalAll(withDescendants(all, roots), signal);
      sendSignal(-pid, signal);
    },
    outputOf: (pid) => outputsByPid.get(pid)?.toString() ?? null,
  };
}
