/** File operations that happen in the sandbox. If its rules are why one fails, the error says so. */
import { constants } from "node:fs";
import { realPath } from "../../host/paths.ts";
import type { AgentClient, FileInfo } from "./agent-client.ts";
import { explainPath } from "./explanations.ts";
import { accessTo } from "./policy.ts";
import type { Sandbox } from "./sandbox.ts";

const CHUNK_BYTES = 512 * 1024;
/** A device such as /dev/zero has no end. */
const WHOLE_FILE_LIMIT = 256 * 1024 * 1024;

export class SandboxFiles {
  readonly #sandbox: Sandbox;

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  stat(path: string): Promise<FileInfo> {
    return this.#use(path, "read", (agent) => agent.call("stat", path));
  }

  exists(path: string): Promise<boolean> {
    return this.#use(path, "read", (agent) => agent.call("stat", path).then(Boolean, () => false));
  }

  list(path: string): Promise<string[]> {
    return this.#use(path, "read", (agent) => agent.call("list", path));
  }

  checkAccess(path: string, intent: "read" | "write"): Promise<void> {
    const mode = constants.R_OK | (intent === "write" ? constants.W_OK : 0);
    return this.#use(path, intent, (agent) => agent.call("access", path, mode));
  }

  async readPart(path: string, position: number, length: number): Promise<Buffer> {
    return Buffer.from(await this.#use(path, "read", (agent) => agent.call("read", path, position, length)), "base64");
  }

  async *readChunks(path: string, signal?: AbortSignal): AsyncIterable<Buffer> {
    for (let position = 0; ;) {
      signal?.throwIfAborted();
      const chunk = await this.readPart(path, position, CHUNK_BYTES);
      if (chunk.length === 0) return;
      position += chunk.length;
      yield chunk;
    }
  }

  async read(path: string, limit: number = WHOLE_FILE_LIMIT): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of this.readChunks(path)) {
      chunks.push(chunk);
      if ((size += chunk.length) > limit) throw new Error(`${path} is too large to read whole.`);
    }
    return Buffer.concat(chunks);
  }

  write(path: string, text: string): Promise<void> {
    return this.#use(path, "write", (agent) => agent.call("write", path, text));
  }

  makeFolder(path: string): Promise<void> {
    return this.#use(path, "write", (agent) => agent.call("makeFolder", path));
  }

  async #use<T>(path: string, intent: "read" | "write", operation: (agent: AgentClient) => Promise<T>): Promise<T> {
    const agent = await this.#sandbox.agent();
    // The path is resolved out here only to choose the words. What cannot be explained, the kernel still refuses.
    const explain = (): string | null => explainPath(this.#sandbox.rules, realPath(path), intent);
    // A secret path may look like an empty file or folder, which would mislead the model.
    const hidden = intent === "read" && accessTo(this.#sandbox.rules, realPath(path)) === "secret" ? explain() : null;
    if (hidden !== null) throw new Error(hidden);
    try {
      return await operation(agent);
    } catch (error) {
      const explanation = explain();
      throw explanation === null ? error : new Error(explanation, { cause: error });
    }
  }
}
