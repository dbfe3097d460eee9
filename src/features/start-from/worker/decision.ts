/** Decides how a thread goes on from an open pull request. */
import { withoutCredential } from "../../../worker/secrets/definition.ts";
import type { Pull } from "./issues.ts";
import type { Source } from "./source.ts";

export interface PullFacts {
  readonly pull: Pick<Pull, "number" | "base" | "head" | "maintainer_can_modify">;
  /** The project's remote that has the pull request, with its address. */
  readonly remote: string;
  readonly remoteUrl: string;
  readonly host: string;
  /** The project's remote that has the head, if that is the same repository or the user's own fork. */
  readonly headRemote: string | undefined;
  /** The branch of the project's `base` setting. */
  readonly configuredBase: string | undefined;
}

export interface Plan extends Pick<Source, "outcome" | "branch" | "fork" | "head"> {
  /** The worktree's base, which may begin with a remote's name. Without it, the thread works where any new one would. */
  readonly base?: string;
}

export function planForPull({ pull, remote, remoteUrl, host, headRemote, configuredBase }: PullFacts): Plan {
  const { ref: branch, repo } = pull.head;
  const [base, head] = [`${remote}/${pull.base.ref}`, { remote, ref: `refs/pull/${pull.number}/head` }];
  if (repo === null) return { outcome: "deleted-fork", base, branch, head, fork: "" };
  if (headRemote === undefined) {
    const fork = repo.full_name;
    if (!pull.maintainer_can_modify) return { outcome: "locked-fork", base, branch, head, fork };
    const upstream = { remote: forkAddress(remoteUrl, host, fork), branch };
    return { outcome: "continued", base, branch, head: { ...head, upstream }, fork };
  }
  if ([repo.default_branch, pull.base.ref, configuredBase].includes(branch))
    return { outcome: "main-branch", base: `${headRemote}/${branch}`, branch };
  return { outcome: "continued", base, branch, head: { ...head, upstream: { remote: headRemote, branch } } };
}

/** It has the form of the remote's own address, so that git uses the same login for it: over ssh, or with an alias. */
export function forkAddress(remoteUrl: string, host: string, fullName: string): string {
  const [, start] = /^(.+:(?:.*\/)?)[\w.-]+\/[\w.-]+\/*$/.exec(withoutCredential(remoteUrl.trim())) ?? [];
  return `${start ?? `https://${host}/`}${fullName}.git`;
}
