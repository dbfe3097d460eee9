/** What passes between a session process and the agent in its sandbox, as JSON over Node's IPC channel. */
import type { Environment } from "./environment.ts";

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
  readonly input: string | null;
}

export interface FileInfo {
  readonly kind: "file" | "folder" | "other";
  readonly size: number;
}

/** What the agent does on request. Bytes are in base64. */
export interface AgentCalls {
  /** Resolves to the exit code. Until then, the command's output is sent with `commandId`. */
  run(commandId: number, command: Command): Promise<number>;
  /** Signals a command that is still running, with everything that it started. */
  kill(commandId: number, signal: NodeJS.Signals): void;
  /** The end of what a command, and whatever inherited its output, has printed. */
  outputOf(pid: number): string | null;
  /** Listens on the sandbox's loopback interface, and sends the server's handle with the reply. Returns the port. */
  listen(port: number): Promise<number>;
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

export type OutputStream = "stdout" | "stderr";

export type AgentMessage =
  | { readonly type: "result"; readonly id: number; readonly value?: unknown }
  | { readonly type: "error"; readonly id: number; readonly message: string; readonly code?: string | undefined }
  | { readonly type: "output"; readonly commandId: number; readonly stream: OutputStream; readonly data: string };
