/** The layout of `TILLER_HOME`. */
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";

/** Raise this, with a migration in `openHome`, when what is already there would be misread. */
const HOME_FORMAT = 1;

export interface Home {
  readonly root: string;
  /** The embedded edge's Durable Objects, its lock, and the mark of its workerd. */
  readonly edgeData: string;
  readonly edgeLock: string;
  readonly edgePids: string;
  /** What `edgeData` was before the bot was last deployed. */
  readonly retiredEdgeData: string;
  readonly machineSecret: string;
  /** Holds the address of the deployed edge that this machine last joined. */
  readonly joined: string;
  readonly workerLock: string;
  /** pi's session files. */
  readonly sessions: string;
  /** A record for each thread: its project, folder and choices. */
  readonly threads: string;
  /** The histories that forks start from. */
  readonly forks: string;
  readonly worktrees: string;
  /** Where `tiller open` asks the worker for a session. */
  readonly handoffs: string;
  readonly settings: string;
  /** A folder for each thread, with what people attached and copies of what pi sent. */
  readonly files: string;
  /** A folder for each thread, with the marks of its running commands. */
  readonly commandPids: string;
}

export function openHome(root: string): Home {
  const formatFile = join(root, "format");
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    if (!existsSync(formatFile)) {
      // The user may have made the folder, to write the settings in.
      chmodSync(root, 0o700);
      writeFileAtomic(formatFile, `${HOME_FORMAT}\n`);
    }
  } catch (error) {
    throw new SetupError(`${root} cannot be used (${describeError(error)}): set TILLER_HOME to a writable folder.`);
  }
  if (Number(readFileSync(formatFile, "utf8")) !== HOME_FORMAT) {
    throw new SetupError(`${root} was written by a newer pi-tiller: update this one, or set another TILLER_HOME.`);
  }
  return {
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
    forks: join(root, "forks"),
    worktrees: join(root, "worktrees"),
    handoffs: join(root, "running", "loans"),
    settings: settingsFile(root),
    files: join(root, "files"),
    commandPids: join(root, "running", "commands"),
  };
}

export function settingsFile(root: string): string {
  return join(root, "settings.json");
}

export function sessionFile(home: Home, threadId: string, session: number): string {
  return join(home.sessions, `${threadId}-${session}.jsonl`);
}

/** For the user's eyes only. A crash leaves the whole file or none; with `flush`, so does a power cut. */
export function writeFileAtomic(file: string, text: string, flush: boolean = true): void {
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(draft, text, { mode: 0o600, flush });
  renameSync(draft, file);
}
