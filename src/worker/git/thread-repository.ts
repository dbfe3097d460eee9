/**
 * A thread's worktree, which is a git repository of its own, and what tiller has stored about it. Commands can change
 * everything in the worktree, so git runs there only where those commands do, and nothing in it is read as a fact about
 * the user's repository.
 */
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import { readStored, type WorkspaceRecord, type Worktree } from "../../host/workspace-records.ts";
import { FinalError } from "../../protocol/final-error.ts";
import { type GitLayout, requireGitLayout } from "./layout.ts";
import { ObjectStore, storeFolderOf } from "./object-store.ts";

/** A thread's record, and where it is kept. */
export interface ThreadPlace {
  readonly home: Home;
  readonly threadId: string;
  readonly record: WorkspaceRecord;
}

const texts = v.optional(v.record(v.string(), v.string()), {});
const text = v.optional(v.string(), "");

const stateSchema = v.looseObject({
  /** The object store that the worktree borrows from. */
  store: text,
  /** The commit at which the thread's branch began, or to which it last followed its base. */
  start: text,
  /** `start` was taken from the remote, so the user's own copy of the base may never have had it. */
  isStartRemote: v.optional(v.boolean(), false),
  /** The commit to which Merge last moved the base. */
  merged: text,
  /** The references and the remotes of the user's repository, as the worktree last got them. */
  givenRefs: texts,
  givenRemotes: texts,
  /** The commit at which tiller last put the thread's branch in the user's repository. */
  published: text,
  /** The thread's branch was pushed, so after a squash merge new work needs another name. */
  wasPushed: v.optional(v.boolean(), false),
  /** The other branches that the thread has created on the remote. */
  pushedBranches: v.optional(v.array(v.string()), []),
  /** The commit that the thread last pushed to each branch, by the remote's name and the branch's. */
  pushedCommits: texts,
  /** For each branch that the thread has pushed to, the latest commit that someone else had put there. */
  othersCommits: texts,
  /**
   * Where the thread's branch is pushed, if that is not under its own name: the head of the pull request or the branch
   * that it started from, or a name that a person chose. `remote` is a remote's name, or the address of a fork.
   * `local` is the worktree's branch that goes there, if that is one which pi has created.
   */
  upstream: v.optional(v.object({ remote: v.string(), branch: v.string(), local: v.optional(v.string()) })),
  /** For each of the user's uncommitted files that was brought, its mode and id, or "" if it was deleted. */
  brought: texts,
  /** Fingerprints of the user's hooks that were last copied, and of the uncommitted changes that were last offered. */
  hooks: text,
  reportedChanges: text,
  /** The thread was told that its idle worktree is kept. */
  isWorkReported: v.optional(v.boolean(), false),
});
export type RepositoryState = v.InferOutput<typeof stateSchema>;

/** The `base` of a worktree whose project was on a detached HEAD. */
export const DETACHED = "HEAD";

export class ThreadRepository {
  readonly #place: ThreadPlace;
  readonly #initial: Worktree;
  /** Commands cannot write to this folder. They can read only its subfolder `sharedFolder`. */
  readonly stateFolder: string;
  readonly sharedFolder: string;

  constructor(place: ThreadPlace, worktree: Worktree) {
    this.#place = place;
    this.#initial = worktree;
    this.stateFolder = join(place.home.worktreeState, place.threadId);
    this.sharedFolder = join(this.stateFolder, "shared");
  }

  get threadId(): string {
    return this.#place.threadId;
  }

  get worktree(): Worktree {
    return this.#place.record.worktree ?? this.#initial;
  }

  get path(): string {
    return this.worktree.path;
  }

  get projectFolder(): string {
    return this.#place.record.project.folder;
  }

  /** The user's repository. */
  get project(): GitLayout {
    return requireGitLayout(this.projectFolder);
  }

  get store(): ObjectStore {
    const { project } = this;
    return new ObjectStore(this.state.store || storeFolderOf(this.#place.home, project), project);
  }

  get branchRef(): string {
    return `refs/heads/${this.worktree.branch}`;
  }

  get baseRef(): string {
    const { base } = this.worktree;
    return base === DETACHED ? base : `refs/heads/${base}`;
  }

  /** It is written when the repository's git folder is in place. */
  get stateFile(): string {
    return join(this.stateFolder, "state.json");
  }

  get state(): RepositoryState {
    return readStored(this.stateFile, stateSchema) ?? v.parse(stateSchema, {});
  }

  update(patch: Partial<RepositoryState>): void {
    const state = this.state;
    const next = JSON.stringify({ ...state, ...patch });
    if (next !== JSON.stringify(state)) writeFileAtomic(this.stateFile, next);
  }
}

/** Returns null for a thread that works in the project's own folder. */
export function repositoryOf(place: ThreadPlace): ThreadRepository | null {
  const { worktree } = place.record;
  return worktree && new ThreadRepository(place, worktree);
}

export function requireRepository(place: ThreadPlace): ThreadRepository {
  const repository = repositoryOf(place);
  if (repository) return repository;
  throw new FinalError("this thread has no branch of its own. Start a task with /pi worktree:True to get one.");
}
