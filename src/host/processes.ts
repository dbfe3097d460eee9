/** Finds and kills processes that would otherwise outlive the process that started them. */
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { execaSync } from "execa";

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** In milliseconds since the epoch, accurate to a second. */
  readonly startedAt: number;
  readonly command: string;
}

export function listProcesses(): ProcessInfo[] {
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

/** `ps` reports start times in whole seconds, counted from a boot time that is recorded rounded. */
const START_TIME_SLACK_MS = 2_000;
/**
 * If a group's oldest member started more than this long after the PID file was written, the id may have been reused.
 */
const SAME_GROUP_WITHIN_MS = 60 * 60_000;

/**
 * Kills each process that has a PID file in `folder`, with its group and its descendants, and returns how many it
 * killed. A PID file is empty, and its name is the id. A process that started after its file was written merely reuses
 * the id, and is left alone.
 */
export function killRecordedProcesses(folder: string): number {
  mkdirSync(folder, { recursive: true });
  const pidFiles = readdirSync(folder);
  if (pidFiles.length === 0) return 0;
  const all = listProcesses();
  const targets = new Set(
    pidFiles.flatMap((pidFile) => findRecorded(all, Number(pidFile), statSync(join(folder, pidFile)).mtimeMs)),
  );
  // Iterating a Set also visits the items that are added meanwhile, so this reaches descendants at any depth.
  for (const { pid } of targets)
    for (const other of all) if (other.parent === pid || other.group === pid) targets.add(other);
  for (const { pid, group } of targets) kill(pid === group ? -pid : pid);
  for (const pidFile of pidFiles) rmSync(join(folder, pidFile), { force: true });
  return targets.size;
}

function findRecorded(all: readonly ProcessInfo[], pid: number, recordedAt: number): ProcessInfo[] {
  const recorded = all.find((each) => each.pid === pid);
  if (recorded) return recorded.startedAt <= recordedAt + START_TIME_SLACK_MS ? [recorded] : [];
  // A shell that prints after the worker has died is killed by the closed pipe, but the rest of its group keeps
  // running.
  const group = all.filter((each) => each.group === pid);
  const isSameBoot = recordedAt > Date.now() - uptime() * 1000;
  return isSameBoot && group.some(({ startedAt }) => startedAt < recordedAt + SAME_GROUP_WITHIN_MS) ? group : [];
}

function kill(target: number): void {
  try {
    process.kill(target, "SIGKILL");
  } catch {
    // The process has already exited, or belongs to another user.
  }
}
