/**
 * Lists processes, and ends those that would otherwise outlive the process that started them.
 *
 * A family is a session process together with everything that it started, at any depth. A member may leave its parent
 * and its process group, or clear its environment, so members are found in three ways: by a variable that they inherit,
 * by the PID files in the family's folder, and as descendants of those. The folder's name is the family's name.
 */
import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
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
function findRecorded(all: readonly ProcessInfo[], folder: string): ProcessInfo[] {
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

/** It lists several families if one tiller was started by a command of another. */
const VARIABLE = "TILLER_FAMILY";
/** pi takes a login's lock for stale after this long, so waiting any longer for a refresh saves nothing. */
const REFRESH_LIMIT_MS = 30_000;
const POLL_INTERVAL_MS = 50;
/** A member can start another process between the listing and the kill. */
const KILL_ROUNDS = 5;

/** A member with this in its environment does tiller's own work, and is not shown to people as a background process. */
export const INTERNAL_ENVIRONMENT = { TILLER_INTERNAL: "1" } as const;

/** `member` must come from `listFamily`. */
export function isInternal(member: ProcessInfo): boolean {
  return member.command.includes(" TILLER_INTERNAL=1");
}

export function familyEnvironment(family: string): Record<string, string> {
  return { [VARIABLE]: `${process.env[VARIABLE] ?? ""}<${family}>` };
}

/** While the session process is refreshing a login, this file exists and holds its id. */
export function refreshMarker(familyFolder: string): string {
  return join(familyFolder, "refreshing");
}

/** Each member's `command` is followed by its environment. */
export async function listFamily(folder: string): Promise<ProcessInfo[]> {
  return listMembers(`<${basename(folder)}>`, [folder]);
}

async function listMembers(mark: string, folders: readonly string[]): Promise<ProcessInfo[]> {
  const all = await listCommandLines({ withEnvironment: true });
  const pattern = new RegExp(` ${VARIABLE}=\\S*${mark}`);
  const marked = all.filter(({ command }) => pattern.test(command));
  return withDescendants(all, [...marked, ...folders.flatMap((folder) => findRecorded(all, folder))]);
}

/**
 * `sessionPid` is the session process, if it is still running. Returns the command lines of the other members that were
 * killed, without those of their descendants.
 */
export async function killFamily(folder: string, sessionPid?: number): Promise<string[]> {
  await waitForRefresh(folder);
  const [members, commandLines] = await Promise.all([listFamily(folder), listCommandLines()]);
  const others = new Set(members.flatMap((each) => (each.pid === sessionPid || isInternal(each) ? [] : each.pid)));
  // A refresh may have begun during the listing.
  await waitForRefresh(folder);
  signalAll(members, "SIGKILL");
  if (members.some(({ pid }) => pid !== sessionPid)) await killUntilGone(() => listFamily(folder));
  rmSync(folder, { recursive: true, force: true });
  return commandLines.filter(({ pid, parent }) => others.has(pid) && !others.has(parent)).map(({ command }) => command);
}

/** Kills the families of one worker, or else every family that has a folder. */
export async function killFamilies(familiesFolder: string, workerId?: string): Promise<void> {
  const names = (existsSync(familiesFolder) ? readdirSync(familiesFolder) : []).filter(
    (name) => /^[\w-]+$/.test(name) && name.startsWith(workerId ?? ""),
  );
  await Promise.all(names.map((name) => killFamily(join(familiesFolder, name))));
  // A spare process has no folder yet.
  if (workerId) await killUntilGone(() => listMembers(`<${workerId}-`, []));
}

async function killUntilGone(list: () => Promise<ProcessInfo[]>): Promise<void> {
  for (let round = 0; round < KILL_ROUNDS; round++) {
    const members = await list();
    if (members.length === 0) return;
    signalAll(members, "SIGKILL");
  }
}

/** A provider accepts a refresh token once, so a process that is killed before it saves the new one loses the login. */
async function waitForRefresh(folder: string): Promise<void> {
  const marker = refreshMarker(folder);
  const isRefreshing = (): boolean => {
    try {
      const pid = Number(readFileSync(marker, "utf8"));
      return Date.now() - statSync(marker).mtimeMs < REFRESH_LIMIT_MS && pid > 0 && sendSignal(pid, 0);
    } catch {
      return false;
    }
  };
  while (isRefreshing()) await sleep(POLL_INTERVAL_MS);
}
