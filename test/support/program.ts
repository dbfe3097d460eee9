import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { after } from "node:test";
import { listProcesses } from "../../src/host/processes.ts";
import { Watch } from "./watch.ts";

export const ROOT = join(import.meta.dirname, "..", "..");

/** Runs `tiller` in a process group of its own, as a terminal would. The caller has to end it. */
export function spawnTiller(
  args,
  env,
  { input = "", cwd, command = [process.execPath, join(ROOT, "bin", "tiller.js")] } = {},
) {
  const child = spawn(command[0], [...command.slice(1), ...args], { env, detached: true, cwd });
  // A null input leaves standard input open.
  if (input !== null) child.stdin.end(input);
  const watch = new Watch();
  const program = {
    pid: child.pid,
    output: "",
    hasEnded: false,
    exited: once(child, "exit"),
    /** Resolves with the exit code once every process that inherited its stdout or stderr has also exited. */
    ended: once(child, "close").then(([code]) => {
      program.hasEnded = true;
      watch.changed();
      return code;
    }),
    async prints(pattern) {
      await watch.until(
        () => pattern.test(program.output) || program.hasEnded,
        () => program.output,
      );
      return pattern.exec(program.output) ?? Promise.reject(new Error(`tiller ended with:\n${program.output}`));
    },
    /** Returns the process and all its descendants. */
    processTree() {
      const all = listProcesses();
      const tree = new Set(all.filter(({ pid }) => pid === child.pid));
      for (const { pid } of tree) for (const other of all) if (other.parent === pid) tree.add(other);
      return [...tree];
    },
    kill: () => child.kill(),
    ctrlC() {
      process.kill(-child.pid, "SIGINT");
      return program.ended;
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (bytes) => {
      program.output += bytes;
      watch.changed();
    });
  }
  return program;
}

/** Like `spawnTiller`, but the process ends with the current test. */
export function tiller(args, env, options) {
  const program = spawnTiller(args, env, options);
  after(() => program.kill());
  return program;
}

/** Runs `tiller` until it exits, and returns its exit code and output. */
export async function runTiller(args, env, options) {
  const program = tiller(args, env, options);
  return { code: await program.ended, output: program.output };
}
