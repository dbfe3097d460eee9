/** A thread's session files, and the sessions that are opened on them. */
import { existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import type { Home } from "../../host/home.ts";
import { type Attached, BEGINNING, type Position } from "../../protocol/frames.ts";
import { describeError } from "../../protocol/text.ts";
import { download } from "../downloads.ts";
import type { Download, Pi, PiSignal, Replay, Sessions } from "../port.ts";
import { replayOf } from "./facts.ts";
import { openSession } from "./live-session.ts";
import { sendFileTool } from "./send-file.ts";
import type { Workplace } from "./services.ts";
import { Shells } from "./shells.ts";

export class ThreadSessions implements Sessions {
  readonly #home: Home;
  readonly #workplace: Workplace;
  readonly #threadId: string;
  readonly #fileOrigins: readonly string[];
  /** A replay is usually followed by an opening, which need not parse the file again. */
  #parsed: { readonly session: number; readonly file: SessionManager } | null = null;

  constructor(home: Home, workplace: Workplace, threadId: string, fileOrigins: readonly string[]) {
    this.#fileOrigins = fileOrigins;
    this.#home = home;
    this.#workplace = workplace;
    this.#threadId = threadId;
  }

  replay(session: number, after: Position | null): Replay {
    try {
      this.#parsed = { session, file: this.#read(session) };
      return replayOf(this.#parsed.file.getEntries(), after);
    } catch {
      // Opening will fail in the same way, and tell each message why.
      return { facts: [], at: after ?? BEGINNING, finished: false };
    }
  }

  download(files: readonly Attached[], done: (downloads: Download[]) => void): void {
    const folder = join(this.#home.files, this.#threadId);
    void Promise.all(files.map((file) => download(file, folder, this.#fileOrigins))).then(done);
  }

  open(session: number, listen: (signal: PiSignal) => void, done: (pi: Pi | { cause: string }) => void): void {
    this.#open(session, listen).then(done, (error: unknown) => {
      done({ cause: `pi's session could not be opened: ${describeError(error)}` });
    });
  }

  async #open(session: number, listen: (signal: PiSignal) => void): Promise<Pi> {
    const file = this.#parsed?.session === session ? this.#parsed.file : this.#read(session);
    this.#parsed = null;
    const workplace = { ...this.#workplace, folder: file.getCwd() };
    if (!existsSync(workplace.folder)) {
      throw new Error(`its folder ${workplace.folder} is gone. Put it back, or use /clear to start afresh.`);
    }
    const { commandMarks, files, machineSecret } = this.#home;
    const secrets = [machineSecret, join(workplace.agentDir, "auth.json")];
    const tools = [sendFileTool(workplace.folder, join(files, this.#threadId), secrets)];
    return openSession({ workplace, file, tools, shells: new Shells(join(commandMarks, this.#threadId)), listen });
  }

  #read(session: number): SessionManager {
    const path = join(this.#home.sessions, `${this.#threadId}-${session}.jsonl`);
    // A session stays in the folder that it began in, wherever the worker was started this time.
    const open = (): SessionManager => {
      const isNew = !statSync(path, { throwIfNoEntry: false })?.size;
      return SessionManager.open(path, this.#home.sessions, isNew ? this.#workplace.folder : undefined);
    };
    try {
      return open();
    } catch (error) {
      // A crash tore the header, so the file holds nothing else.
      if (readFileSync(path, "utf8").includes("\n")) throw error;
      renameSync(path, `${path}.torn`);
      return open();
    }
  }
}
