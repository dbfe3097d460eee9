/** The agent's side of running commands. */
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { listProcesses, sendSignal, signalAll, withDescendants } from "../../host/processes.ts";
import type { AgentCalls, AgentMessage } from "./agent-protocol.ts";

/** As in pi, a command whose background process keeps its output open is over once that has been quiet for this long. */
const QUIET_MS = 100;
const OUTPUT_KEPT_BYTES = 16_384;

/** `send` calls `done` when the message has left this process. */
export function commandCalls(
  send: (message: AgentMessage, done: () => void) => void,
): Pick<AgentCalls, "run" | "kill" | "outputOf"> {
  const pidsByCommand = new Map<number, number>();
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
        resolve(child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"]);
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
    kill(commandId, signal): void {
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
