/** Suspends a child process and all its descendants, to simulate closing a laptop's lid. */
import { spawn } from "node:child_process";
import { listProcesses } from "../../host/processes.ts";

/**
 * Returns `pid` followed by its descendants. The list is empty unless `pid` is a child of this process, because the id
 * of a process that has exited may have been reused.
 */
export function processTree(pid: number | undefined): number[] {
  const all = listProcesses();
  const tree = new Set(all.filter((each) => each.pid === pid && each.parent === process.pid));
  for (const member of tree) for (const other of all) if (other.parent === member.pid) tree.add(other);
  return [...tree].map((member) => member.pid);
}

export function signal(pids: readonly number[], name: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch {
      // The process has already exited.
    }
  }
}

/** Suspends the process tree, and returns a function that resumes it. */
export function freeze(pid: number | undefined): () => void {
  // The root is stopped first, so that it cannot start a command that the second listing would miss.
  signal(processTree(pid).slice(0, 1), "SIGSTOP");
  const tree = processTree(pid);
  signal(tree, "SIGSTOP");
  // A frozen worker cannot notice that this process was killed. This shell notices, because its input closes, and it
  // then resumes the worker.
  const watchdog = spawn("/bin/sh", ["-c", 'read -r _; kill -CONT "$@"', "sh", ...tree.map(String)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  return () => {
    signal(tree, "SIGCONT");
    watchdog.kill();
  };
}
