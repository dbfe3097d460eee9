/** `tiller status [--json] [--all]` */
import { existsSync } from "node:fs";
import { stripVTControlCharacters, styleText } from "node:util";
import { measureHome, readDiskUsage } from "../host/disk-usage.ts";
import { openHome } from "../host/home.ts";
import { isLocked } from "../host/lock.ts";
import { isRunning } from "../host/processes.ts";
import { readWorkerStatus, type ThreadState } from "../host/worker-status.ts";
import { listRecords } from "../host/workspace-records.ts";
import { NO_MODEL } from "../protocol/settings.ts";
import { clipLine } from "../protocol/text.ts";
import { describeMismatch, type OutdatedSide } from "../protocol/version.ts";
import { fetchHealth } from "./health.ts";
import { runOnce } from "./lifecycle.ts";
import { projectsOf, projectsProblem } from "./projects.ts";
import { useProxy } from "./proxy.ts";
import { edgeOrigin, readSettings, type Settings } from "./settings.ts";
import { printStatus } from "./status-line.ts";
import { buildDiskReport, buildStatusReport, diskRows, type StatusFacts, type StatusReport } from "./status-report.ts";

/** The code that `systemctl status` gives for a service that is not running. */
const EXIT_STOPPED = 3;
const IDLE_LISTED = 10;
/** A worktree can have a million files. What takes longer than this to measure gets the worker's last figure. */
const MEASURING_MS = 500;
const EDGE_WAIT_MS = 2_000;

const LABELS: Readonly<Record<ThreadState, string>> = {
  asking: "waiting for an answer",
  "needs-login": "waiting for /login",
  failed: "failed",
  interrupted: "interrupted",
  working: "working",
  waiting: "waiting",
  queued: "queued",
  terminal: "in pi's terminal",
  background: "background processes",
  idle: "idle",
};

export function status({ json = false, all = false }: { json?: boolean; all?: boolean }): Promise<void> {
  return runOnce(async () => {
    const settings = readSettings(process.env);
    const report = buildStatusReport(await gatherFacts(settings));
    // The reader of a pipe, such as `head`, may leave early.
    process.stdout.on("error", () => process.exit(0));
    if (json) console.log(JSON.stringify(report, null, 2));
    else {
      printMachine(report, settings);
      printDisk(report);
      printThreads(report, all);
    }
    return report.worker.state === "stopped" ? EXIT_STOPPED : 0;
  });
}

/** This creates no home where there is none. */
async function gatherFacts(settings: Settings): Promise<StatusFacts> {
  const home = existsSync(settings.TILLER_HOME) ? openHome(settings.TILLER_HOME) : null;
  const measured = home && (await measureHome(home, AbortSignal.timeout(MEASURING_MS)));
  const reported = home && readWorkerStatus(home);
  const hasWorker = home !== null && existsSync(home.workerLock) && isLocked(home.workerLock);
  const isStatusCurrent = reported !== null && isRunning(reported.pid);
  const isWaitingForEdge = hasWorker && (!isStatusCurrent || reported.connection === "connecting");
  return {
    now: Date.now(),
    machine: settings.TILLER_MACHINE_NAME,
    isLocked: hasWorker,
    isStatusCurrent,
    outdated: isWaitingForEdge ? await findOutdatedSide(settings) : null,
    status: reported,
    configured: settings.projects.length > 0 && !projectsProblem(settings) ? projectsOf(settings, []) : [],
    disk: buildDiskReport(measured, home && readDiskUsage(home)),
    records: home ? listRecords(home) : [],
  };
}

/** The edge that `tiller start` runs always has its worker's version, so only a deployed one is asked. */
async function findOutdatedSide({ TILLER_EDGE_URL: address }: Settings): Promise<OutdatedSide | null> {
  if (address === undefined) return null;
  await useProxy();
  const health = await fetchHealth(edgeOrigin(address), EDGE_WAIT_MS);
  return health.kind === "unhealthy" ? (health.outdated ?? null) : null;
}

function printMachine({ machine, worker, login, projects }: StatusReport, settings: Settings): void {
  const start = settings.TILLER_EDGE_URL === undefined ? "tiller start" : "tiller worker";
  const running = `The worker on ${machine} is running (pid ${worker.pid})`;
  if (worker.state === "stopped") printStatus("failed", `The worker on ${machine} is stopped: run \`${start}\`.`);
  else if (worker.outdated)
    printStatus("failed", `The worker waits for an update: ${describeMismatch(worker.outdated, machine)}.`);
  else if (worker.state === "starting" || worker.state === "stopping")
    printStatus("note", `The worker on ${machine} is ${worker.state}.`);
  else if (worker.state === "connected") printStatus("ok", `${running}, and connected to ${worker.edge}.`);
  else printStatus("failed", `${running}, but cannot reach ${worker.edge}: see \`tiller logs\`.`);

  if (login.state === "missing") printStatus("failed", NO_MODEL);
  else if (login.state === "ok" && worker.pid !== null) printStatus("ok", `pi has a model: ${login.model}.`);
  else if (login.state === "ok") printStatus("skipped", `pi's model was ${login.model}.`);

  const rows = projects.map(({ name, folder }) => [name, existsSync(folder) ? folder : `${folder} (missing)`]);
  if (rows.length > 0) console.log(`\n${formatTable(["PROJECT", "FOLDER"], rows).join("\n")}`);
}

function printDisk({ disk }: StatusReport): void {
  const rows = diskRows(disk, Date.now());
  if (rows.length > 0)
    console.log(`\n${formatTable(["ON DISK", "SIZE".padStart(rows[0]?.[1]?.length ?? 0), ""], rows).join("\n")}`);
}

function printThreads({ threads, costToday }: StatusReport, listsAll: boolean): void {
  if (threads.length === 0) return console.log("\nThis machine has no threads yet.");
  const listed = listsAll
    ? threads
    : threads.slice(0, threads.filter(({ state }) => state !== "idle").length + IDLE_LISTED);
  const rows = listed.map(({ id, title, project, branch, state, cost }) => [
    LABELS[state],
    title === null ? "(not started)" : clipLine(title, 40),
    clipLine(project ?? "-", 20),
    branch ?? "-",
    `$${cost.toFixed(2)}`,
    id,
  ]);
  const [header, ...lines] = formatTable(["STATE", "THREAD", "PROJECT", "BRANCH", "COST", "ID"], rows);
  console.log(`\n${header}`);
  lines.forEach((line, index) => console.log(listed[index]?.needsYou ? styleText("yellow", line) : line));
  const total = threads.reduce((sum, { cost }) => sum + cost, 0);
  const hidden = threads.length - listed.length;
  const more = hidden > 0 ? ` ${hidden} idle ${hidden === 1 ? "one is" : "ones are"} not listed: use --all.` : "";
  const count = `${threads.length} ${threads.length === 1 ? "thread" : "threads"}`;
  console.log(`\n${count}, $${costToday.toFixed(2)} today, $${total.toFixed(2)} in all.${more}`);
}

/** A title comes from Discord, so its control characters are removed. */
function formatTable(header: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const cells = [header, ...rows].map((row) =>
    row.map((cell) => stripVTControlCharacters(cell).replace(/\p{Cc}/gu, " ")),
  );
  const widths = header.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
