/** The pull requests of the stand-in for GitHub, and the rules for opening and merging them. They are kept in memory. */
import type { MergeMethod, Repositories } from "./repositories.ts";

export interface PullRequest {
  /** Unique across all repositories of the stand-in. */
  readonly number: number;
  readonly url: string;
  readonly title: string;
  readonly body: string;
  readonly base: string;
  readonly branch: string;
  readonly state: "open" | "merged" | "closed";
}

export interface NewComment {
  readonly author: string;
  readonly body: string;
  /** With a path, this is a review comment on that file. */
  readonly path?: string;
  readonly line?: number;
  /** The author has no role in the repository. */
  readonly isByOutsider?: boolean;
}

export interface Stamp {
  readonly id: number;
  readonly time: string;
}

export interface Check extends Stamp {
  readonly commit: string;
  readonly name: string;
  /** The ID of its workflow run, and of that run's check suite. */
  readonly run: number;
  /** Null while the check is running. */
  readonly conclusion: "success" | "failure" | "cancelled" | null;
  readonly log: string;
}

/** What a fine-grained token can lack access to. No such token has "checks". */
export type Permission = "checks" | "statuses" | "actions";

export interface StoredPull extends PullRequest {
  readonly repository: string;
  readonly headRepository: string;
  readonly comments: (NewComment & Stamp)[];
  readonly approvals: (NewComment & Stamp)[];
  state: PullRequest["state"];
  /** As of the last call of `Store.headOf`. */
  head: string;
  closedAt: string | null;
}

/** An answer with an HTTP error status, in GitHub's words. */
export class Refusal extends Error {
  readonly status: number;
  readonly errors: readonly object[];

  constructor(status: number, message: string, ...errors: object[]) {
    super(message);
    this.status = status;
    this.errors = errors;
  }
}

type PullFields = Pick<StoredPull, "repository" | "headRepository" | "title" | "body" | "base" | "branch">;

export class Store {
  readonly repositories: Repositories;
  readonly pulls: StoredPull[] = [];
  readonly listeners = new Set<(pull: PullRequest) => void>();
  /** A repository with no entry allows every method. */
  readonly mergeMethods = new Map<string, readonly MergeMethod[]>();
  checks: Check[] = [];
  /** By repository. */
  readonly deniedPermissions = new Map<string, readonly Permission[]>();
  /** The repositories with an app that has been asked for checks, and has yet to start one. */
  readonly withSlowService = new Set<string>();
  /** The ID of each commit's latest workflow run. */
  readonly #runs = new Map<string, number>();
  /** Starting from the clock keeps the IDs of a restarted playground apart from those that a worker has seen. */
  #lastId = Date.now();

  constructor(repositories: Repositories) {
    this.repositories = repositories;
  }

  /** Each stamp is later than the one before, so that events keep their order when sorted by time. */
  stamp(): Stamp {
    this.#lastId = Math.max(this.#lastId + 1, Date.now());
    return { id: this.#lastId, time: new Date(this.#lastId).toISOString() };
  }

  find(number: number): StoredPull {
    const pull = this.pulls[number - 1];
    if (!pull) throw new Refusal(404, "Not Found");
    return pull;
  }

  /** An open pull request follows its branch, and any other keeps its last commit. */
  headOf(pull: StoredPull): string {
    if (pull.state === "open") pull.head = this.repositories.tip(pull.headRepository, pull.branch) ?? pull.head;
    return pull.head;
  }

  allows(repository: string, method: MergeMethod): boolean {
    return this.mergeMethods.get(repository)?.includes(method) ?? true;
  }

  openPulls(repository: string, head: string): StoredPull[] {
    return this.pulls.filter(
      (pull) => pull.state === "open" && pull.repository === repository && headLabel(pull) === head,
    );
  }

  create(fields: PullFields): StoredPull {
    const { repository, headRepository, base, branch } = fields;
    const invalid = (detail: object): Refusal => new Refusal(422, "Validation Failed", detail);
    const head = this.repositories.tip(headRepository, branch);
    if (!this.repositories.tip(repository, base)) throw invalid({ field: "base", code: "invalid" });
    if (head === undefined) throw invalid({ field: "head", code: "invalid" });
    if (this.openPulls(repository, headLabel(fields)).some((pull) => pull.base === base))
      throw invalid({ code: "custom", message: `A pull request already exists for ${headLabel(fields)}.` });
    this.repositories.fetch(repository, headRepository, head);
    if (this.repositories.contains(repository, base, head))
      throw invalid({ code: "custom", message: `No commits between ${base} and ${branch}` });
    const number = this.pulls.length + 1;
    const url = `https://github.com/${repository}/pull/${number}`;
    const pull: StoredPull = {
      ...fields,
      number,
      url,
      head,
      state: "open",
      closedAt: null,
      comments: [],
      approvals: [],
    };
    this.pulls.push(pull);
    this.#announce(pull);
    return pull;
  }

  /** The checks of earlier runs stay on the commit, as they do on GitHub. */
  startRun(pull: StoredPull): number {
    const { id } = this.stamp();
    this.#runs.set(this.headOf(pull), id);
    return id;
  }

  /** A check replaces an earlier one of the same name in the same workflow run. */
  setCheck(pull: StoredPull, name: string, conclusion: Check["conclusion"], log = ""): void {
    const commit = this.headOf(pull);
    const run = this.#runs.get(commit) ?? this.startRun(pull);
    const others = this.checks.filter((check) => check.run !== run || check.name !== name);
    this.checks = [...others, { ...this.stamp(), commit, run, name, conclusion, log }];
  }

  merge(pull: StoredPull, method: MergeMethod, expectedHead?: string): void {
    const { repository, base, number, title } = pull;
    const head = this.headOf(pull);
    if (pull.state !== "open") throw new Refusal(405, "Pull Request is not mergeable");
    if (expectedHead !== undefined && expectedHead !== head)
      throw new Refusal(409, "Head branch was modified. Review and try the merge again.");
    if (!this.allows(repository, method)) throw new Refusal(405, "Such merges are not allowed on this repository.");
    this.repositories.fetch(repository, pull.headRepository, head);
    if (!this.repositories.merge(repository, base, head, method, `${title} (#${number})`))
      throw new Refusal(405, "Pull Request is not mergeable");
    this.end(pull, "merged");
  }

  end(pull: StoredPull, state: "merged" | "closed"): void {
    if (pull.state !== "open") throw new Refusal(422, `Pull request #${pull.number} is ${pull.state} already.`);
    this.headOf(pull);
    pull.state = state;
    pull.closedAt = this.stamp().time;
    if (state === "merged") this.#announce(pull);
  }

  #announce(pull: StoredPull): void {
    for (const listener of this.listeners) listener(summarize(pull));
  }
}

export function summarize({ number, url, title, body, base, branch, state }: StoredPull): PullRequest {
  return { number, url, title, body, base, branch, state };
}

/** `OWNER:BRANCH`, by which GitHub's API identifies the head of a pull request. */
function headLabel({ headRepository, branch }: PullFields): string {
  return `${headRepository.split("/")[0]}:${branch}`;
}
