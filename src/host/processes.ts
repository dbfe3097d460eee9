/** Lists processes, and finds those that would otherwise outlive the process that started them. */
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** In milliseconds since the epoch, accurate to a second. */
  readonly startedAt: number;
  readonly command: string;
}

const PS_COLUMNS = "pid=,ppid=,pgid=,stat=,lstart=";
const PS_OPTIONS = { env: { PATH: process.env.PATH, LC_ALL: "C", TZ: "UTC" }, maxBuffer: Infinity } as const;

/** `command` is the program's name. */
export function listProcesses(): ProcessInfo[] {
  try {
    return parseListing(execFileSync("ps", ["-A", "-o", `${PS_COLUMNS},comm=`], PS_OPTIONS).toString());
  } catch {
    return [];
  }
}

/** `command` is the whole command line, followed by the environment if that is asked for. */
export async function listCommandLines({ withEnvironment = false } = {}): Promise<ProcessInfo[]> {
  const listing = promisify(execFile)(
    "ps",
    [withEnvironment ? "axeww" : "axww", "-o", `${PS_COLUMNS},args=`],
    PS_OPTIONS,
  );
  const { stdout } = await listing.catch(() => ({ stdout: "" }));
  return parseListing(stdout).filter(({ pid }) => pid !== listing.child.pid);
}

/** Zombies are left out: they have ended, and only wait for their parent to notice. */
function parseListing(listing: string): ProcessInfo[] {
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]+ +(\w+ \w+ +\d+ [\d:]+ \d+) +(.*)$/gm)].map(
    ([, pid, parent, group, started, command = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      startedAt: Date.parse(`${started} UTC`),
      command,
    }),
  );
}

/** Returns `roots`, their descendants, and the members of every process group that one of those leads. */
export function withDescendants(all: readonly ProcessInfo[], roots: readonly ProcessInfo[]): ProcessInfo[] {
  const found = new Set(roots);
  // Iterating a Set also visits the items that are added meanwhile, so this reaches descendants at any depth.
  for (const { pid } of found)
    for (const other of all) if (other.parent === pid || other.group === pid) found.add(other);
  return [...found];
}

/** `ps` reports start times in whole seconds, counted from a boot time that is recorded rounded. */
const START_TIME_SLACK_MS = 2_000;
/**
 * If a group's oldest member started more than this long after the PID file was written, the id may have been reused.
 */
const SAME_GROUP_WITHIN_MS = 60 * 60_000;

/**
 * Finds each process that has a PID file in `folder`, or else what is left of its group. A PID file is empty, and its
 * name is the id. A process that started after its file was written merely reuses the id, and is left out.
 */
export function findRecorded(all: readonly ProcessInfo[], folder: string): ProcessInfo[] {
  return listPidFiles(folder).flatMap((name) => {
    const pid = Number(name);
    const recordedAt = statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const recorded = all.find((each) => each.pid === pid);
    if (recorded) return recorded.startedAt <= recordedAt + START_TIME_SLACK_MS ? [recorded] : [];
    const group = all.filter((each) => each.group === pid);
    const isSameBoot = recordedAt > Date.now() - uptime() * 1000;
    return isSameBoot && group.some(({ startedAt }) => startedAt < recordedAt + SAME_GROUP_WITHIN_MS) ? group : [];
  });
}

/** Several processes clean up after a session, so another one can remove the folder at any moment. */
function listPidFiles(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}

/** Kills each process that has a PID file in `folder`, with its descendants, and returns how many it killed. */
export function killRecordedProcesses(folder: string): number {
  mkdirSync(folder, { recursive: true });
  if (listPidFiles(folder).length === 0) return 0;
  const all = listProcesses();
  const targets = withDescendants(all, findRecorded(all, folder));
  signalAll(targets, "SIGKILL");
  for (const name of listPidFiles(folder)) rmSync(join(folder, name), { force: true });
  return targets.length;
}

/** A group's leader is signalled together with its group, which covers members that started after the listing. */
export function signalAll(targets: readonly ProcessInfo[], signal: NodeJS.Signals): void {
  for (const { pid, group } of targets) sendSignal(pid === group ? -pid : pid, signal);
}

/** Returns false if the process or group has already ended, or belongs to another user. */
export function sendSignal(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch {
    return false;
  }
}

/** A process that has ended takes signals until it is reaped, which some containers do late or never. */
export function isRunning(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return sendSignal(pid, 0);
  }
}
