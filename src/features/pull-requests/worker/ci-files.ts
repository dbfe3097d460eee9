/** Recognises the files that configure a repository's continuous integration. */

const CI_FOLDER =
  /^(\.github|\.gitea|\.forgejo|\.gitlab|\.circleci|\.buildkite|\.woodpecker|\.semaphore|\.teamcity|\.tekton|\.azure-pipelines|\.?ci)(\/|$)/i;
const CI_FILE =
  /(^|\/)(Jenkinsfile[^/]*|\.?(action|gitlab-ci|travis|drone|cirrus|woodpecker|appveyor|codecov|codemagic|bitrise|buildkite|buildspec|cloudbuild|mergify|(azure|bitbucket)-pipelines)([.-][^/]*)?\.ya?ml)$/i;

/** `path` is relative to the top of the repository. */
export function isCiConfiguration(path: string): boolean {
  return CI_FOLDER.test(path) || CI_FILE.test(path);
}
