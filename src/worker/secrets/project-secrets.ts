/** Follows the files in a thread's folders that hold secrets, at any depth, as they are created and changed. */
import { join } from "node:path";
import { ancestorsOf, entriesOf, inspect, isWithin } from "../../host/paths.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { findGitLayout } from "../git/layout.ts";
import { isSecretSource, SecretFileReader } from "./sources.ts";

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
