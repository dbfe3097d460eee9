/** The layout of the home: the folder, named by `TILLER_HOME`, in which tiller keeps everything on a machine. */
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { HOME_MIGRATIONS, type HomeMigration, migrateHome } from "./home-migrations.ts";

export interface Home {
  readonly root: string;
  /** The Durable Object storage of the edge that `tiller start` runs locally. */
  readonly edgeData: string;
  readonly edgeLock: string;
  /** Holds a PID file for the local edge's workerd. */
  readonly edgePids: string;
  /** `edgeData` is moved here when the bot is deployed. */
  readonly retiredEdgeData: string;
  readonly machineSecret: string;
  /** Holds the address of the deployed edge that this machine last joined. */
  readonly joined: string;
  readonly workerLock: string;
  /** pi's session files. */
  readonly sessions: string;
  /** A workspace record for each thread. */
  readonly threads: string;
  /** A journal for each thread: see worker/supervisor/session-files.ts. */
  readonly journals: string;
  /** A private git repository for each project, with the snapshots of its threads' folders. */
  readonly snapshots: string;
  /** For each thread, which snapshots belong to which turn: see features/snapshots/worker/turn-log.ts. */
  readonly turns: string;
  /** A folder for each thread, with the diffs that people page through. */
  readonly reviews: string;
  /** A file for each thread that follows a pull request. */
  readonly pullRequests: string;
  /** The histories that forks start from. */
  readonly forks: string;
  readonly worktrees: string;
  /** A folder for each worktree, with what tiller knows about it and commands cannot change. */
  readonly worktreeState: string;
  /** For each project with a worktree, a copy of its git objects: see worker/git/object-store.ts. */
  readonly objectStores: string;
  /** A folder for each thread that has moved to or from this machine, with the progress of its last move. */
  readonly moves: string;
  /** The files that stayed when their thread moved away, and that exist nowhere else. tiller never removes them. */
  readonly leftBehind: string;
  /** The files by which `tiller open` asks the worker to hand off a session. */
  readonly handoffs: string;
  readonly settings: string;
  /** A folder for each thread, with the files that people attached and copies of those that were sent. */
  readonly files: string;
  /** A folder for each session process: see processes.ts. */
  readonly families: string;
  /** The folders of each sandboxed thread: see worker/sandbox/spec.ts. */
  readonly sandboxes: string;
  /** A folder for each sandboxed project, with its package caches. */
  readonly caches: string;
  /** A file for each project, with the owner's remembered answers. */
  readonly grants: string;
  /** Which sandboxes rely on which placeholder files: see worker/sandbox/placeholders.ts. */
  readonly placeholders: string;
  /** What the running worker reports about itself: see worker-status.ts. */
  readonly workerStatus: string;
  /** The worker's last measurement of the home: see disk-usage.ts. */
  readonly diskUsage: string;
}

/** Creates the home if there is none, and migrates it if an older release wrote it. */
export function openHome(root: string, migrations: readonly HomeMigration[] = HOME_MIGRATIONS): Home {
  const home: Home = {
    root,
    edgeData: join(root, "edge"),
    edgeLock: join(root, "edge.lock"),
    edgePids: join(root, "running", "edge"),
    retiredEdgeData: join(root, "edge-retired"),
    machineSecret: join(root, "machine-secret"),
    joined: join(root, "joined"),
    workerLock: join(root, "worker.lock"),
    sessions: join(root, "sessions"),
    threads: join(root, "threads"),
    journals: join(root, "journals"),
    snapshots: join(root, "snapshots"),
    turns: join(root, "turns"),
    reviews: join(root, "reviews"),
    pullRequests: join(root, "pull-requests"),
    forks: join(root, "forks"),
    worktrees: join(root, "worktrees"),
    worktreeState: join(root, "worktree-state"),
    objectStores: join(root, "objects"),
    moves: join(root, "moves"),
    leftBehind: join(root, "left-behind"),
    handoffs: join(root, "running", "loans"),
    settings: settingsFile(root),
    files: join(root, "files"),
    families: join(root, "running", "commands"),
    sandboxes: join(root, "sandboxes"),
    caches: join(root, "caches"),
    grants: join(root, "grants"),
    placeholders: join(root, "running", "placeholders"),
    workerStatus: workerStatusFile(root),
    diskUsage: join(root, "running", "disk-usage.json"),
  };
  migrateHome(root, migrations, () => lockFiles(home));
  return home;
}

/** Like `openHome`, but creates nothing. The settings are part of the home, so this comes before they are read. */
export function migrateExistingHome(root: string): void {
  if (existsSync(join(root, "format"))) openHome(root);
}

/** The locks of the local edge, of the worker, and of each `tiller open`. */
function lockFiles({ edgeLock, workerLock, handoffs }: Home): string[] {
  const names = existsSync(handoffs) ? readdirSync(handoffs).filter((name) => name.endsWith(".lock")) : [];
  return [edgeLock, workerLock, ...names.map((name) => join(handoffs, name))];
}

export function settingsFile(root: string): string {
  return join(root, "settings.json");
}

export function workerStatusFile(root: string): string {
  return join(root, "running", "status.json");
}

export function logFile(root: string): string {
  return join(root, "logs", "tiller.log");
}

/** Where launchd writes the service's output. */
export function serviceLogFile(root: string): string {
  return join(root, "service.log");
}

/** The variables that projects pass on, as the shell had them from which the service was installed. */
export function serviceVariablesFile(root: string): string {
  return join(root, "service-variables.json");
}

export function projectChangesFile(root: string): string {
  return join(root, "projects.json");
}

/** The files that can hold credentials, in the home and in pi's own folder. */
export function secretFilesOf({ root, machineSecret, settings }: Home, agentDir: string): string[] {
  const ofPi = ["auth.json", "models.json", "mcp.json", "mcp-auth.json"];
  return [machineSecret, settings, serviceVariablesFile(root), ...ofPi.map((name) => join(agentDir, name))];
}

export function sessionFile(home: Home, threadId: string, session: number): string {
  return join(home.sessions, `${threadId}-${session}.jsonl`);
}

/** A short file name that stands for a path. */
export function nameFor(path: string): string {
  return createHash("sha256").update(path).digest("hex").slice(0, 16);
}
