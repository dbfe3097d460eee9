/** What other features use to read from GitHub through the user's `gh`, and to follow a pull request. */
export {
  checkRunSchema,
  commentSchema,
  isCollaborator,
  jobSchema,
  lineCommentSchema,
  pullSchema,
  reviewSchema,
  statusSchema,
  workflowRunSchema,
} from "./activity.ts";
export { type Check, currentChecks, readChecks } from "./checks.ts";
export { isFixingAlone } from "./fixing-alone.ts";
export { follow, readFollowed } from "./followed.ts";
export {
  explainFailure,
  GhSetupError,
  GitHubError,
  nullIfDenied,
  type Repository,
  type RepositoryApi,
  repositoryApi,
  runGh,
} from "./github.ts";
export { endOfFailedStep, readNews } from "./news.ts";
export { findRepositoryOf, parsePullRequestUrl, parseRemoteUrl } from "./repository.ts";
export { visibleText } from "./visible-text.ts";
