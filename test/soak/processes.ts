// Measures the processes of a `tiller start` or a `tiller worker` through /proc.
import { readdirSync, readFileSync } from "node:fs";
import { listCommandLines, withDescendants } from "../../src/host/processes.ts";

const TICKS_PER_SECOND = 100;

/** A process can end at any moment, and then counts as using nothing. */
function orZero(measure) {
  try {
    return measure();
  } catch {
    return 0;
  }
}

/** Anonymous memory does not depend on which files other programs have mapped, as the resident size does. */
function megabytes(pid) {
  const fields = readFileSync(`/proc/${pid}/status`, "utf8").matchAll(/^(?:RssAnon|VmSwap):\s+(\d+)/gm);
  return [...fields].reduce((total, [, kib]) => total + (kib * 1024) / 1e6, 0);
}

/** This includes the children that have ended. */
function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return fields.slice(11, 15).reduce((total, ticks) => total + ticks / TICKS_PER_SECOND, 0);
}

function roleOf({ pid, parent, command }, rootPid) {
  if (pid === rootPid) return "CLI";
  if (parent === rootPid)
    return /^\S*workerd /.test(command) ? "workerd" : /worker\/main/.test(command) ? "worker" : "other";
  if (/session-main/.test(command)) return "session";
  return /^\S*bwrap |^tiller-sandbox/.test(command) ? "sandbox" : "other";
}

export async function listOwnProcesses(rootPid, all) {
  all ??= await listCommandLines();
  const roots = all.filter(({ pid }) => pid === rootPid);
  return withDescendants(all, roots).map((each) => ({ ...each, role: roleOf(each, rootPid) }));
}

/** Remembers every process that it has seen, so that one that outlives its parent is still counted. */
export class ProcessMeter {
  #seen = new Map();

  get sessionsSeen() {
    return [...this.#seen.values()].filter((role) => role === "session").length;
  }

  async measure(rootPid) {
    const all = await listCommandLines();
    const keyOf = ({ pid, startedAt }) => `${pid} ${startedAt}`;
    const own = await listOwnProcesses(rootPid, all);
    const orphans = all
      .filter((each) => this.#seen.has(keyOf(each)) && !own.some(({ pid }) => pid === each.pid))
      .map((each) => ({ ...each, role: "orphan" }));
    for (const each of own) this.#seen.set(keyOf(each), each.role);
    return [...own, ...orphans].map(({ pid, role }) => ({
      pid,
      role,
      megabytes: orZero(() => megabytes(pid)),
      descriptors: orZero(() => readdirSync(`/proc/${pid}/fd`).length),
      cpuSeconds: orZero(() => cpuSeconds(pid)),
    }));
  }
}
