/** Decides what a person should see before Merge PR goes ahead. */
import { createHash } from "node:crypto";
import { FILES_LISTED } from "../../protocol/fields.ts";
import type { MergeConcerns } from "../../protocol/pull-requests.ts";
import type { CheckReports, Review } from "./activity.ts";
import { currentChecks, namesIn } from "./checks.ts";

/** The thread's work that the pull request does not have. */
export interface LocalWork {
  readonly unpushedCommits: readonly string[];
  readonly uncommittedPaths: readonly string[];
}

export interface MergeFacts extends CheckReports, LocalWork {
  readonly mergeableState: string;
  readonly reviews: readonly Review[];
}

export interface Assessment {
  readonly concerns: MergeConcerns;
  /** What a button must carry to merge in spite of the concerns. It is empty if there are none. */
  readonly fingerprint: string;
}

export function assessMerge(facts: MergeFacts): Assessment {
  const { hidden, mergeableState, unpushedCommits, uncommittedPaths } = facts;
  const checks = currentChecks(facts);
  const [failed, cancelled, pending] = [
    namesIn(checks, "failed"),
    namesIn(checks, "cancelled"),
    namesIn(checks, "pending"),
  ];
  const changesRequestedBy = findObjectors(facts.reviews);
  // "clean" is GitHub's word for a pull request whose checks have all passed, including those that the token cannot read.
  const hasUnreadChecks = hidden.length > 0 && !["clean", "has_hooks"].includes(mergeableState);
  const items = [
    ...[...failed, ...cancelled].map((name) => `check ${name}`),
    // Checks that pass while the person decides do not make the button useless.
    ...(pending.length > 0 || hasUnreadChecks ? ["undecided"] : []),
    ...changesRequestedBy.map((login) => `review ${login}`),
    ...unpushedCommits.map((commit) => `commit ${commit}`),
    ...uncommittedPaths.map((path) => `file ${path}`),
  ];
  const listed = (names: readonly string[]): MergeConcerns["failed"] => ({
    names: names.slice(0, FILES_LISTED),
    count: names.length,
  });
  return {
    concerns: {
      failed: listed(failed),
      cancelled: listed(cancelled),
      pending: listed(pending),
      changesRequestedBy: listed(changesRequestedBy),
      hasUnreadChecks,
      unpushedCommits: unpushedCommits.length,
      uncommittedFiles: uncommittedPaths.length,
    },
    fingerprint:
      items.length > 0 ? createHash("sha256").update(items.sort().join("\0")).digest("hex").slice(0, 12) : "",
  };
}

/** A request for changes stands until its author approves or it is dismissed. `reviews` has the oldest first. */
function findObjectors(reviews: readonly Review[]): string[] {
  const verdicts = reviews.filter(({ state }) => ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"].includes(state));
  const latest = new Map(verdicts.map(({ user, state }) => [user.login, state]));
  return [...latest].flatMap(([login, state]) => (state === "CHANGES_REQUESTED" ? login : []));
}
