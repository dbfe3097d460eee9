/** Reads the secrets in files: tiller's and pi's settings, and a project's env files, keys and remotes. */
import { closeSync, constants, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { ancestorsOf, entriesOf, inspect, isWithin, stampOf } from "../../host/paths.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { findGitLayout } from "../git/layout.ts";
import { secretsIn } from "./definition.ts";
import { findByForm } from "./forms.ts";
import { registerValues } from "./known.ts";
import { decodeText } from "./scan.ts";

const ENV_FILE = /^(\.env([._-].+)?|.+\.env|\.envrc|\.flaskenv|\.dev\.vars(\..+)?)$/i;
const OTHER_SOURCE =
  /^(\.npmrc|\.yarnrc\.yml|\.pypirc|\.netrc|\.git-credentials|\.?mcp\.json|id_(rsa|dsa|ecdsa|ed25519)|.+\.(pem|key))$/i;
/** Such a file is meant to be published, and its values stand for real ones. */
const EXAMPLE = /(^|[._-])(example|sample|template|dist|defaults?)([._-]|$)/i;
const SIZE_LIMIT = 1024 * 1024;
const VALUES_PER_FILE = 1_000;

/** Whether a project's file of this name is read for secrets. */
function isSecretSource(name: string): boolean {
  return (ENV_FILE.test(name) || OTHER_SOURCE.test(name)) && !EXAMPLE.test(name);
}

/** Whether the file is one that holds credentials, such as an env file, and has any. */
export function holdsSecrets(file: string): boolean {
  return isSecretSource(basename(file)) && new SecretFileReader().read([file]).length > 0;
}

/** The secrets in the text of the file at `path`. */
export function secretsInFile(path: string, saved: string): string[] {
  const name = basename(path);
  const text = saved.replace(/\r\n?/g, "\n");
  const byForm = findByForm(text).map(([start, end]) => text.slice(start, end));
  if (name.endsWith(".json")) return [...jsonFields(text).flatMap(([key, value]) => secretsIn(key, value)), ...byForm];
  if (!ENV_FILE.test(name)) return /^[\w+/=-]{16,}\s*$/.test(text) ? [text.trim()] : byForm;
  // A line without "=" becomes a part of the next name.
  const variables = [...Object.entries(parseEnv(text)), ...escapedVariables(text)].map(([key, value = ""]) => {
    const secrets = secretsIn(key.split(/\s/).at(-1) ?? "", value, true);
    return { value, secrets };
  });
  // A password that is also the name of the database or of the project is all over the project's ordinary text.
  const ordinary = new Set([
    ...path.split("/"),
    ...variables.flatMap(({ value, secrets }) => (secrets.length > 0 ? [] : value)),
  ]);
  const named = variables.flatMap(({ secrets }) => secrets);
  // By its form, only the first word of a passphrase is found.
  const others = byForm.filter((found) => !named.some((secret) => secret.startsWith(`${found} `)));
  return [...named, ...others].filter((secret) => !ordinary.has(secret));
}

/** Node's parser ends a value at an escaped quote, and keeps the backslashes that a shell or Docker Compose removes. */
function escapedVariables(text: string): (readonly [name: string, value: string])[] {
  const lines = text.matchAll(/^[ \t\ufeff]*(?:export )?(\w+)[ \t]*=[ \t]*(?:"((?:[^"\\\r\n]|\\.)*)"|([^\s"']\S*))/gm);
  return [...lines].flatMap(([, name = "", quoted, bare]) => {
    const written = quoted ?? bare ?? "";
    const value = written.replace(/\\(["$`\\!#&])/g, "$1");
    return value === written ? [] : [written, value].map((each) => [name, each] as const);
  });
}

/** It also reads a file with comments or mistakes. An option in a list of arguments names the argument after it. */
function jsonFields(text: string): (readonly [name: string, value: string])[] {
  const fields = text.matchAll(/"(?:([^"\\\n]+)"\s*:|(--[\w-]+)"\s*,)\s*(?=("(?:[^"\\\n]|\\.)*"))/g);
  return [...fields].flatMap(([, key, option, literal = ""]) => {
    try {
      return [[key ?? option ?? "", JSON.parse(literal) as string] as const];
    } catch {
      return [];
    }
  });
}

/** Reads each file only when it has changed, so it can be called often. */
class SecretFileReader {
  readonly #stamps = new Map<string, string>();

  /** The secrets in those of the files that are new or changed. */
  read(files: Iterable<string>): string[] {
    return [...files].flatMap((file) => {
      try {
        const stats = statSync(file, { throwIfNoEntry: false });
        const stamp = `${stampOf(stats ?? null)}:${stats?.ctimeMs}`;
        if (!stats?.isFile() || stamp === this.#stamps.get(file)) return [];
        this.#stamps.set(file, stamp);
        return [...new Set(secretsInFile(file, readSmallFile(file)))].slice(0, VALUES_PER_FILE);
      } catch {
        // What this process cannot read, the commands that it starts cannot print.
        return [];
      }
    });
  }
}

/** A command can replace the file with a named pipe at any moment, and an ordinary read of that would never end. */
function readSmallFile(file: string): string {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    return (stats.isFile() && stats.size <= SIZE_LIMIT && decodeText(readFileSync(descriptor))?.text) || "";
  } finally {
    closeSync(descriptor);
  }
}

const machineFiles = new SecretFileReader();

/** For tiller's and pi's own files. pi rewrites them when it renews a login, so call this often. */
export function registerSecretFiles(files: readonly string[]): void {
  registerValues(machineFiles.read(files), "machine");
}

/** These hold other people's packages, or what a build made. */
const SKIPPED_NAME = /^(\.git|node_modules|site-packages|__pycache__|\.cache|\.gradle|\.terraform)$/;
/** A folder with one of these is a cache or a virtual environment. */
const SKIPPED_MARKER = /^(CACHEDIR\.TAG|pyvenv\.cfg)$/;
const FOLDER_LIMIT = 50_000;
/** In a project with more folders, searches that are not thorough are spaced so that they take a twentieth of the time. */
const FOLDERS_ALWAYS_SEARCHED = 2_000;
const PAUSE_FACTOR = 20;
/** A file system's clock may not have moved between a folder's last change and a change just after it was listed. */
const CLOCK_STEP_MS = 50;

type Folders = Pick<WorkspaceRecord, "folder" | "worktree"> & { readonly project: { readonly folder: string } };

interface Listing {
  /** The folder's modification time, or null if the folder must be listed again. */
  readonly changedAt: number | null;
  readonly files: readonly string[];
  readonly folders: readonly string[];
}

/** Follows the files in a thread's folders that hold secrets, at any depth, as they are created and changed. */
export class ProjectSecrets {
  readonly #roots: readonly string[];
  readonly #home: string;
  readonly #reader = new SecretFileReader();
  #listings = new Map<string, Listing>();
  #files: readonly string[] = [];
  #nextSearchAt = 0;

  /** `home` is tiller's, which has other threads' worktrees, and may be inside the project. */
  constructor({ project, folder, worktree }: Folders, home: string) {
    this.#roots = [...new Set([worktree?.path ?? folder, project.folder])];
    this.#home = home;
  }

  /**
   * The secrets in the files that are new or changed since the last call. In a very large project, only a call that
   * `isThorough` is sure to notice a new file in a subfolder at once.
   */
  read(isThorough: boolean): string[] {
    const startedAt = performance.now();
    if (isThorough || startedAt >= this.#nextSearchAt) {
      this.#files = this.#search();
      const took = performance.now() - startedAt;
      this.#nextSearchAt = this.#listings.size <= FOLDERS_ALWAYS_SEARCHED ? 0 : startedAt + took * PAUSE_FACTOR;
    }
    return this.#reader.read(new Set([...this.#roots.flatMap((root) => this.#filesAtTop(root)), ...this.#files]));
  }

  /** Those of the root itself, of the folders above it in its repository, and the files that name its remotes. */
  #filesAtTop(root: string): string[] {
    const layout = findGitLayout(root);
    const above = layout ? ancestorsOf(root).filter((folder) => isWithin(folder, layout.root)) : [];
    return [
      ...[root, ...above].flatMap((folder) => this.#list(folder).files),
      ...(layout ? [join(layout.commonDir, "config")] : []),
      join(root, ".pi", "settings.json"),
    ];
  }

  /** Breadth first, so that the limit leaves out the deepest folders. No symbolic link to a folder is followed. */
  #search(): string[] {
    const listings = new Map<string, Listing>();
    const queue = new Set(this.#roots);
    // Iterating a set also visits the items that are added meanwhile.
    for (const folder of queue) {
      const listing = this.#list(folder);
      listings.set(folder, listing);
      for (const inner of listing.folders) if (queue.size < FOLDER_LIMIT && inner !== this.#home) queue.add(inner);
    }
    this.#listings = listings;
    return [...listings.values()].flatMap(({ files }) => files);
  }

  #list(folder: string): Listing {
    const changedAt = inspect(`${folder}/.`)?.ctimeMs ?? null;
    const earlier = this.#listings.get(folder);
    if (changedAt !== null && earlier?.changedAt === changedAt) return earlier;
    const entries = entriesOf(folder);
    const isSkipped = entries.some(({ name }) => SKIPPED_MARKER.test(name));
    const inner = isSkipped ? [] : entries.filter((entry) => entry.isDirectory() && !SKIPPED_NAME.test(entry.name));
    const files = entries.filter((entry) => !entry.isDirectory() && isSecretSource(entry.name));
    // A submodule or another repository inside the project has remotes of its own.
    const repository = entries.some(({ name }) => name === ".git") ? findGitLayout(folder) : null;
    return {
      changedAt: changedAt !== null && Date.now() - changedAt > CLOCK_STEP_MS ? changedAt : null,
      files: [
        ...files.map(({ name }) => join(folder, name)),
        ...(repository ? [join(repository.commonDir, "config")] : []),
      ],
      folders: inner.map(({ name }) => join(folder, name)),
    };
  }
}
