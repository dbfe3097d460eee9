/** What other features use to read GitHub through the user's `gh`, and to note which pull request a thread follows. */
export {
  type CheckReports,
  commentSchema,
  isCollaborator,
  lineCommentSchema,
  type Review,
  reviewSchema,
} from "./activity.ts";
export { currentChecks, namesIn, NO_CHECKS, readChecks } from "./checks.ts";
export { isFixingAlone, setFixingAlone } from "./fixing-alone.ts";
export {
  findMergedHead,
  findOpenPullRequest,
  findUnresolvedIssue,
  follow,
  type FollowedPullRequest,
  followNew,
  readFollowed,
  writeFollowed,
} from "./followed.ts";
export { GhSetupError, GitHubError, type Repository, type RepositoryApi, repositoryApi } from "./gh.ts";
export { readNews } from "./news.ts";
export {
  findRepositoryOf,
  findTargetRepository,
  isSameRepository,
  linkInPushOutput,
  parsePullRequestUrl,
  parseRemoteUrl,
} from "./repository.ts";
export { visibleText } from "./visible-text.ts";
