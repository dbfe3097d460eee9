/**
 * The entry point of the agent: the one long-lived process in a sandbox. It starts the commands and opens the files for
 * the session, so the kernel alone judges each path. It has no more rights than a command, and is not trusted.
 */
import { once } from "node:events";
import { access, constants, type FileHandle, mkdir, open, readdir, stat } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { commandCalls } from "./sandbox/agent-commands.ts";
import type { AgentCalls, AgentMessage, AgentRequest } from "./sandbox/agent-protocol.ts";
import { identityOf } from "../host/paths.ts";

// With Node's own name, a command's `pkill node` would end the sandbox.
process.title = "tiller-sandbox";

const send = (message: AgentMessage, done: () => void = () => {}): void => void process.send?.(message, done);

const calls: Omit<AgentCalls, "listen"> = {
  ...commandCalls(send),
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

async function answer({ id, method, args }: AgentRequest): Promise<void> {
  try {
    if (method === "listen") await handOverServer(id, Number(args[0]));
    else send({ type: "result", id, value: await Reflect.apply(calls[method], null, args) });
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    send({ type: "error", id, message, code });
  }
}

process.on("message", (request: AgentRequest) => void answer(request));
process.on("disconnect", () => process.exit());
