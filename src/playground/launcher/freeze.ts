/** Freezes a child process and all that it started, as closing a laptop's lid does. */
import { spawn } from "node:child_process";
import { listProcesses } from "../../host/processes.ts";

/** Empty unless `pid` is a child of ours: the id of one that has ended may be a stranger's by now. */
export function familyOf(pid: number | undefined): number[] {
  const all = listProcesses();
  const family = new Set(all.filter((each) => each.pid === pid && each.parent === process.pid));
  for (const member of family) for (const other of all) if (other.parent === member.pid) family.add(other);
  return [...family].map((member) => member.pid);
}

export function signal(pids: readonly number[], name: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch {
      // It has ended meanwhile.
    }
  }
}

/** Gives the function that thaws them. */
export function freeze(pid: number | undefined): () => void {
  // Once the first of them stands still, it starts no command that the second look would miss.
  signal(familyOf(pid).slice(0, 1), "SIGSTOP");
  const family = familyOf(pid);
  signal(family, "SIGSTOP");
  // A frozen worker cannot notice that we were killed. This shell does, by the end of its input, and thaws it.
  const guard = spawn("/bin/sh", ["-c", 'read -r _; kill -CONT "$@"', "sh", ...family.map(String)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  return () => {
    signal(family, "SIGCONT");
    guard.kill();
  };
}
