/** Finding and ending processes that would outlive whoever started them. */
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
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
/** A group whose oldest member is younger than this, counted from the mark, may only have inherited the id. */
const SAME_GROUP_WITHIN_MS = 60 * 60_000;

/**
 * Ends the processes that are marked in `folder`, each by an empty file named after its id, with their groups and
 * descendants. A process younger than its mark only inherited the id, and is spared. Gives how many it ended.
 */
export function killRecordedProcesses(folder: string): number {
  mkdirSync(folder, { recursive: true });
  const marks = readdirSync(folder);
  if (marks.length === 0) return 0;
  const all = listProcesses();
  const doomed = new Set(marks.flatMap((mark) => marked(all, Number(mark), statSync(join(folder, mark)).mtimeMs)));
  // A set visits what is added to it on the way, so this reaches every generation.
  for (const { pid } of doomed)
    for (const other of all) if (other.parent === pid || other.group === pid) doomed.add(other);
  for (const { pid, group } of doomed) kill(pid === group ? -pid : pid);
  for (const mark of marks) rmSync(join(folder, mark), { force: true });
  return doomed.size;
}

function marked(all: readonly Process[], pid: number, markedAt: number): Process[] {
  const itself = all.find((each) => each.pid === pid);
  if (itself) return itself.startedAt <= markedAt + START_TIME_SLACK_MS ? [itself] : [];
  // A shell that prints dies with the worker, on its closed pipe, and leaves its group behind.
  const group = all.filter((each) => each.group === pid);
  const isSameBoot = markedAt > Date.now() - uptime() * 1000;
  return isSameBoot && group.some(({ startedAt }) => startedAt < markedAt + SAME_GROUP_WITHIN_MS) ? group : [];
}

function kill(target: number): void {
  try {
    process.kill(target, "SIGKILL");
  } catch {
    // It ended by itself, or belongs to another user.
  }
}
