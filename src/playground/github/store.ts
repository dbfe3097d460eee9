/** The issues and pull requests of the stand-in for GitHub, and the rules for opening and merging. They are kept in memory. */
import type { MergeMethod, Repositories } from "./repositories.ts";

export interface Issue {
  /** Unique across all issues and pull requests of the stand-in. */
  readonly number: number;
  readonly url: string;
  readonly title: string;
  readonly body: string;
  readonly state: "open" | "closed";
}

export interface PullRequest extends Omit<Issue, "state"> {
  readonly isDraft: boolean;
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

export interface NewIssue extends Pick<NewComment, "author" | "body" | "isByOutsider"> {
  readonly title: string;
}

export interface NewPullRequest extends NewIssue {
  /** The repository that has `branch`, if that is a fork. */
  readonly fork?: string | undefined;
  readonly base: string;
  readonly branch: string;
  readonly isDraft?: boolean;
  /** Whether the base repository's maintainers may push to a fork's branch. True unless it is set. */
  readonly maintainerCanModify?: boolean;
}

export interface NewReview extends Pick<NewComment, "author" | "isByOutsider"> {
  readonly state: "APPROVED" | "CHANGES_REQUESTED" | "COMMENTED" | "DISMISSED" | "PENDING";
  readonly body?: string;
  readonly comments?: readonly Required<Pick<NewComment, "path" | "line" | "body">>[];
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
export type Permission = "checks" | "statuses" | "actions" | "issues" | "pulls" | "push";

export interface StoredComment extends NewComment, Stamp {
  /** The ID of the review that it is part of. */
  readonly review?: number;
}

export interface StoredReview extends NewComment, Stamp {
  readonly state: NewReview["state"];
}

export interface StoredIssue extends Omit<NewIssue, "title" | "body">, Stamp {
  readonly number: number;
  readonly url: string;
  readonly repository: string;
  readonly comments: StoredComment[];
  title: string;
  body: string;
  state: PullRequest["state"];
  closedAt: string | null;
}

export interface StoredPull extends StoredIssue, Pick<PullRequest, "base" | "branch"> {
  isDraft: boolean;
  readonly headRepository: string;
  readonly maintainerCanModify: boolean;
  readonly reviews: StoredReview[];
  /** As of the last call of `Store.headOf`. */
  head: string;
}

export function isPull(issue: StoredIssue): issue is StoredPull {
  return "branch" in issue;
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

const CLOSING_KEYWORD =
  /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:https:\/\/github\.com\/)?([\w-]+\/[\w.-]+)?(?:#|\/issues\/)(\d+)/gi;

export class Store {
  readonly repositories: Repositories;
  /** As on GitHub, each pull request is also an issue. */
  readonly issues: StoredIssue[] = [];
  readonly listeners = new Set<(pull: PullRequest) => void>();
  /** A repository with no entry allows every method. */
  readonly mergeMethods = new Map<string, readonly MergeMethod[]>();
  checks: Check[] = [];
  /** By repository. */
  readonly deniedPermissions = new Map<string, readonly Permission[]>();
  /** The repositories with an app that has been asked for checks, and has yet to start one. */
  readonly withSlowService = new Set<string>();
  /** The repositories that merge only a branch which has all commits of its base. */
  readonly requiringUpToDate = new Set<string>();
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

  get pulls(): StoredPull[] {
    return this.issues.filter(isPull);
  }

  findIssue(number: number): StoredIssue {
    const issue = this.issues[number - 1];
    if (!issue) throw new Refusal(404, "Not Found");
    return issue;
  }

  find(number: number): StoredPull {
    const pull = this.findIssue(number);
    if (!isPull(pull)) throw new Refusal(404, "Not Found");
    return pull;
  }

  /** An open pull request follows its branch, and any other keeps its last commit. This also moves `refs/pull/N/head`. */
  headOf(pull: StoredPull): string {
    const { repository, headRepository, branch, number } = pull;
    const tip = pull.state === "open" ? this.repositories.tip(headRepository, branch) : undefined;
    if (tip !== undefined && tip !== pull.head) {
      this.repositories.fetch(repository, headRepository, tip);
      this.repositories.setRef(repository, `refs/pull/${number}/head`, tip);
      pull.head = tip;
    }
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

  createIssue(repository: string, fields: NewIssue): StoredIssue {
    const issue = this.#newIssue(repository, fields, "issues");
    this.issues.push(issue);
    return issue;
  }

  #newIssue(repository: string, fields: NewIssue, kind: "issues" | "pull"): StoredIssue {
    const number = this.issues.length + 1;
    const url = `https://github.com/${repository}/${kind}/${number}`;
    return { ...fields, ...this.stamp(), repository, number, url, state: "open", closedAt: null, comments: [] };
  }

  create(repository: string, request: NewPullRequest): StoredPull {
    const { fork: headRepository = repository, base, branch, isDraft = false, maintainerCanModify = true } = request;
    const fields = { headRepository, base, branch, isDraft, maintainerCanModify };
    const invalid = (detail: object): Refusal => new Refusal(422, "Validation Failed", detail);
    const head = this.repositories.tip(headRepository, branch);
    if (!this.repositories.tip(repository, base)) throw invalid({ field: "base", code: "invalid" });
    if (head === undefined) throw invalid({ field: "head", code: "invalid" });
    if (this.openPulls(repository, headLabel(fields)).some((pull) => pull.base === base))
      throw invalid({ code: "custom", message: `A pull request already exists for ${headLabel(fields)}.` });
    this.repositories.fetch(repository, headRepository, head);
    if (this.repositories.contains(repository, base, head))
      throw invalid({ code: "custom", message: `No commits between ${base} and ${branch}` });
    const pull: StoredPull = { ...this.#newIssue(repository, request, "pull"), ...fields, head, reviews: [] };
    this.repositories.setRef(repository, `refs/pull/${pull.number}/head`, head);
    this.issues.push(pull);
    this.#announce(pull);
    return pull;
  }

  review(pull: StoredPull, { comments = [], body = "", state, ...author }: NewReview): void {
    const review = { ...author, ...this.stamp(), body, state };
    pull.reviews.push(review);
    for (const comment of comments) pull.comments.push({ ...author, ...comment, ...this.stamp(), review: review.id });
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
    if (pull.isDraft) throw new Refusal(405, "Pull Request is still a draft");
    if (!this.repositories.merge(repository, base, head, method, `${title} (#${number})`))
      throw new Refusal(405, "Pull Request is not mergeable");
    if (base === this.repositories.defaultBranch(repository)) this.#closeIssuesOf(pull);
    this.end(pull, "merged");
  }

  #closeIssuesOf(pull: StoredPull): void {
    for (const [, repository = pull.repository, number] of pull.body.matchAll(CLOSING_KEYWORD)) {
      const issue = this.issues[Number(number) - 1];
      if (issue?.repository === repository && issue.state === "open" && !isPull(issue)) this.end(issue, "closed");
    }
  }

  end(issue: StoredIssue, state: "merged" | "closed"): void {
    if (issue.state !== "open") throw new Refusal(422, `#${issue.number} is ${issue.state} already.`);
    if (isPull(issue)) this.headOf(issue);
    issue.state = state;
    issue.closedAt = this.stamp().time;
    if (isPull(issue) && state === "merged") this.#announce(issue);
  }

  #announce(pull: StoredPull): void {
    for (const listener of this.listeners) listener(summarize(pull));
  }
}

export function summarize({ number, url, title, body, base, branch, state, isDraft }: StoredPull): PullRequest {
  return { number, url, title, body, base, branch, state, isDraft };
}

export function summarizeIssue({ number, url, title, body, state }: StoredIssue): Issue {
  return { number, url, title, body, state: state === "open" ? "open" : "closed" };
}

/** `OWNER:BRANCH`, by which GitHub's API identifies the head of a pull request. */
function headLabel({ headRepository, branch }: Pick<StoredPull, "headRepository" | "branch">): string {
  return `${headRepository.split("/")[0]}:${branch}`;
}
