/** Finding and ending processes that would outlive whoever started them. */
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";

export interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** To the second. */
  readonly startedAt: number;
  readonly command: string;
}

export function listProcesses(): Process[] {
  const { stdout } = execaSync("ps", ["-A", "-o", "pid=,ppid=,pgid=,lstart=,comm="], {
    env: { LC_ALL: "C", TZ: "UTC" },
    reject: false,
  });
  return [...(stdout ?? "").matchAll(/^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\w+ \w+ +\d+ [\d:]+ \d+)\s+(.*)$/gm)].map(
    ([, pid, parent, group, started, command = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      startedAt: Date.parse(`${started} UTC`),
      command,
    }),
  );
}

/** `ps` gives whole seconds, counted from a boot time that is itself rounded. */
const START_TIME_SLACK_MS = 2_000;

/**
 * Ends the processes that are marked in `folder`, each by an empty file named after its id, with their groups and
 * descendants. A process younger than its mark only inherited the id, and is spared.
 */
export function endMarked(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const marks = readdirSync(folder);
  if (marks.length === 0) return;
  const all = listProcesses();
  const doomed = new Set(
    all.filter(({ pid, startedAt }) => {
      const isMarked = marks.includes(String(pid));
      return isMarked && startedAt <= statSync(join(folder, String(pid))).mtimeMs + START_TIME_SLACK_MS;
    }),
  );
  // A set visits what is added to it on the way, so this reaches every generation.
  for (const { pid } of doomed)
    for (const other of all) if (other.parent === pid || other.group === pid) doomed.add(other);
  for (const { pid, group } of doomed) kill(pid === group ? -pid : pid);
  for (const mark of marks) rmSync(join(folder, mark), { force: true });
}

function kill(target: number): void {
  try {
    process.kill(target, "SIGKILL");
  } catch {
    // It ended by itself, or belongs to another user.
  }
}
