/**
 * What a thread remembers about its extensions from one process to the next. It is not in the session file, because pi
 * writes that only once the model has been sent a message.
 */
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";

const WARNINGS_KEPT = 200;

const stateSchema = v.object({
  flags: v.optional(v.record(v.string(), v.union([v.boolean(), v.string()])), {}),
  warnings: v.optional(v.array(v.string()), []),
});
type State = v.InferOutput<typeof stateSchema>;

export class ExtensionState {
  readonly #path: string;
  #state: State;

  constructor(home: Home, threadId: string) {
    this.#path = join(home.sessions, `${threadId}.extensions.json`);
    try {
      this.#state = v.parse(stateSchema, JSON.parse(readFileSync(this.#path, "utf8")));
    } catch {
      this.#state = v.parse(stateSchema, {});
    }
  }

  get flags(): Readonly<State["flags"]> {
    return this.#state.flags;
  }

  /** An undefined value removes the flag. */
  setFlag(name: string, value: boolean | string | undefined): void {
    const { [name]: _previous, ...others } = this.#state.flags;
    this.#save({ flags: value === undefined ? others : { ...others, [name]: value } });
  }

  /** Returns false if the thread has had this warning before. */
  recordWarning(cause: string): boolean {
    const digest = hash("sha256", cause, "base64url");
    if (this.#state.warnings.includes(digest)) return false;
    try {
      this.#save({ warnings: [...this.#state.warnings, digest].slice(-WARNINGS_KEPT) });
    } catch {
      // On a full disk, the next process repeats the warning.
    }
    return true;
  }

  #save(changes: Partial<State>): void {
    this.#state = { ...this.#state, ...changes };
    writeFileAtomic(this.#path, JSON.stringify(this.#state));
  }
}
