/** What the owner has answered for a whole project. Each grant is a line of a file that all its sessions share. */
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";

export type GrantKind =
  /** What sandboxed commands may use. `denied` is followed by the kind and the name of a request that is not to be asked. */
  | ("host" | "tool" | "read" | "write" | "variable" | "denied")
  /** The answers for an install command. */
  | ("install" | "no-install")
  /** Whether ignored env files are copied into worktrees. The last line holds: `asked`, `copy` or `skip`. */
  | "env-files"
  /** The registries whose credential is passed in, and those for which that was offered. */
  | ("registry" | "registry-offered")
  /** The cause for which the owner has let the project run without the sandbox. */
  | "no-sandbox";

const LINE_BREAK = /\r\n?|\n/;

export class Grants {
  readonly #folder: string;
  readonly #file: string;

  constructor(home: Home, projectFolder: string) {
    this.#folder = home.grants;
    this.#file = join(home.grants, `${basename(projectFolder).slice(0, 40)}-${nameFor(projectFolder)}.txt`);
  }

  /** The file is read each time, because another thread may have added to it. */
  list(kind: GrantKind): string[] {
    const lines = existsSync(this.#file) ? readFileSync(this.#file, "utf8").trimStart().split(LINE_BREAK) : [];
    return lines.filter((line) => line.startsWith(`${kind} `)).map((line) => line.slice(kind.length).trim());
  }

  /** An append cannot lose another process's grant, as rewriting the file could. */
  add(kind: GrantKind, name: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    // An editor may have saved the file without a final line break.
    const start = existsSync(this.#file) && /[^\n]$/.test(readFileSync(this.#file, "utf8")) ? "\n" : "";
    appendFileSync(this.#file, `${start}${kind} ${name}\n`, { mode: 0o600, flush: true });
  }

  remove(kind: GrantKind, isRemoved: (name: string) => boolean): void {
    const removed = this.list(kind)
      .filter(isRemoved)
      .map((name) => `${kind} ${name}`);
    if (removed.length === 0) return;
    const lines = readFileSync(this.#file, "utf8").split(LINE_BREAK);
    writeFileAtomic(this.#file, lines.filter((line) => !removed.includes(line.trim())).join("\n"));
  }
}
