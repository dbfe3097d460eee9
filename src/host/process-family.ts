/**
 * A family is a session process together with everything that it started, at any depth. A member may leave its parent
 * and its process group, or clear its environment, so members are found in three ways: by a variable that they inherit,
 * by the PID files in the family's folder, and as descendants of those. The folder's name is the family's name.
 */
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  findRecorded,
  listCommandLines,
  type ProcessInfo,
  sendSignal,
  signalAll,
  withDescendants,
} from "./processes.ts";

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
