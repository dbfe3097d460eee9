/** A thread's session files, and the sessions that are opened on them. */
import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import type { Home } from "../../host/home.ts";
import type { Position } from "../../protocol/frames.ts";
import { describeError } from "../../protocol/text.ts";
import type { Pi, PiSignal, Replay, Sessions } from "../port.ts";
import { replayOf } from "./facts.ts";
import { openSession } from "./live-session.ts";
import type { Workplace } from "./services.ts";
import { Shells } from "./shells.ts";

export class ThreadSessions implements Sessions {
  readonly #home: Home;
  readonly #workplace: Workplace;
  readonly #threadId: string;
  /** A replay is usually followed by an opening, which need not parse the file again. */
  #parsed: { readonly session: number; readonly file: SessionManager } | null = null;

  constructor(home: Home, workplace: Workplace, threadId: string) {
    this.#home = home;
    this.#workplace = workplace;
    this.#threadId = threadId;
  }

  replay(session: number, after: Position): Replay {
    try {
      this.#parsed = { session, file: this.#read(session) };
      return replayOf(this.#parsed.file.getEntries(), after);
    } catch {
      // Opening will fail in the same way, and tell each message why.
      return { facts: [], at: after, finished: false };
    }
  }

  open(session: number, listen: (signal: PiSignal) => void, done: (pi: Pi | { cause: string }) => void): void {
    this.#open(session, listen).then(done, (error: unknown) => {
      done({ cause: `pi's session could not be opened: ${describeError(error)}` });
    });
  }

  async #open(session: number, listen: (signal: PiSignal) => void): Promise<Pi> {
    const workplace = this.#workplace;
    if (!existsSync(workplace.folder))
      throw new Error(`${workplace.folder} is gone. Put it back, or restart the worker elsewhere.`);
    const file = this.#parsed?.session === session ? this.#parsed.file : this.#read(session);
    this.#parsed = null;
    return openSession({ workplace, file, shells: new Shells(join(this.#home.commandMarks, this.#threadId)), listen });
  }

  #read(session: number): SessionManager {
    const path = join(this.#home.sessions, `${this.#threadId}-${session}.jsonl`);
    const open = (): SessionManager => SessionManager.open(path, this.#home.sessions, this.#workplace.folder);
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
