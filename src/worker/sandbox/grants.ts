/** What the owner has allowed for a whole project. Each grant is a line of a file that all its sessions share. */
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type Home, nameFor } from "../../host/home.ts";

/** `install` and `no-install` are the owner's answers for an install command. */
export type GrantKind = "host" | "tool" | "install" | "no-install";

export class Grants {
  readonly #folder: string;
  readonly #file: string;

  constructor(home: Home, projectFolder: string) {
    this.#folder = home.grants;
    this.#file = join(home.grants, `${basename(projectFolder).slice(0, 40)}-${nameFor(projectFolder)}.txt`);
  }

  /** The file is read each time, because another thread may have added to it. */
  list(kind: GrantKind): string[] {
    const lines = existsSync(this.#file) ? readFileSync(this.#file, "utf8").split("\n") : [];
    return lines.filter((line) => line.startsWith(`${kind} `)).map((line) => line.slice(kind.length).trim());
  }

  /** An append cannot lose another process's grant, as rewriting the file could. */
  add(kind: GrantKind, name: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    appendFileSync(this.#file, `${kind} ${name}\n`, { mode: 0o600, flush: true });
  }
}
