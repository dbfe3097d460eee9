/** Finds out where a git remote is hosted. */
import { stripVTControlCharacters } from "node:util";
import { execa } from "execa";
import { INTERNAL_ENVIRONMENT } from "../../../host/processes.ts";
import { gitOutside } from "../../../worker/git/outside.ts";
import { listRemotes } from "../../../worker/git/remotes.ts";
import { type Repository, runGh } from "./gh.ts";

const GITHUB = "github.com";
const GITHUB_ALIASES = new Set(["www.github.com", "ssh.github.com"]);

const SSH_TIMEOUT_MS = 10_000;

const URL_FORM = /^(?:https?|git|ssh|git\+ssh|ssh\+git):\/\/(?:[^/]*@)?(\w[\w.-]*)(?::\d*)?\/(.+)$/i;
/** `git@host:owner/name`. A host of one letter is a drive on Windows. */
const SCP_FORM = /^(?:[^/]*@)?(\w[\w.-]+):(?!\/\/)(.+)$/;
const PATH_SEGMENT = /^(?!\.\.?$)[\w.~-]+$/;

/** The paths at which GitHub, GitLab, Gitea, Bitbucket Cloud and Bitbucket Server open or show a pull request. */
const PULL_REQUEST_PATH = /\/(?:pull\/new\/|merge_requests\/|compare\/|pulls\/|pull-requests[/?])/;

/** Returns undefined for a local path, and for a URL that does not name an owner and a repository. */
export function parseRemoteUrl(url: string): Repository | undefined {
  const [, rawHost, path] = URL_FORM.exec(url.trim()) ?? SCP_FORM.exec(url.trim()) ?? [];
  if (rawHost === undefined || path === undefined) return undefined;
  const segments = path.replace(/^\/|(?:\.git)?\/*$/g, "").split("/");
  const name = segments.at(-1);
  if (name === undefined || segments.length < 2 || !segments.every((part) => PATH_SEGMENT.test(part))) return undefined;
  return { host: canonicalHost(rawHost), owner: segments.slice(0, -1).join("/"), name };
}

/** Throws if `url` is not the address of a pull request. */
export function parsePullRequestUrl(url: string): { repository: Repository; number: number } {
  const [, repositoryUrl = "", number] = /^(https?:\/\/[^/]+\/[^/]+\/[^/]+)\/pull\/(\d+)(?:[/?#]|$)/.exec(url) ?? [];
  const repository = parseRemoteUrl(repositoryUrl);
  if (!repository) throw new Error("a pull request's address must look like https://github.com/OWNER/NAME/pull/1.");
  return { repository, number: Number(number) };
}

/** The address may be an alias that only git's own settings resolve, or may be redirected to a mirror by them. */
export async function findRepositoryOf(
  root: string,
  remote: string,
  signal: AbortSignal,
): Promise<Repository | undefined> {
  const written = await gitOutside(root, ["config", `remote.${remote}.url`]);
  return findOnGitHub([written, await gitOutside(root, ["remote", "get-url", remote])], signal);
}

/** The repository that gets a pull request for a branch on `remote`, and the one that has the branch. */
export async function findTargetRepository(
  root: string,
  remote: string,
  signal: AbortSignal,
): Promise<{ readonly repository: Repository; readonly headRepository: Repository } | null> {
  const headRepository = await findRepositoryOf(root, remote, signal);
  if (!headRepository) return null;
  // As with gh, a remote named "upstream" is the repository that a fork contributes to.
  const upstream = (await listRemotes(root)).includes("upstream")
    ? await findRepositoryOf(root, "upstream", signal)
    : undefined;
  return { repository: upstream?.host === headRepository.host ? upstream : headRepository, headRepository };
}

export function isSameRepository(a: Repository, b: Repository | undefined): boolean {
  return (["host", "owner", "name"] as const).every((key) => a[key].toLowerCase() === b?.[key].toLowerCase());
}

/** The repository on GitHub that the first of a remote's addresses stands for, if any does. */
export async function findOnGitHub(urls: readonly string[], signal: AbortSignal): Promise<Repository | undefined> {
  for (const url of urls) {
    const written = parseRemoteUrl(url);
    if (!written) continue;
    if (await isOnGitHub(written, signal)) return written;
    const host = await resolveSshAlias(url, signal);
    if (host && (await isOnGitHub({ ...written, host }, signal))) return { ...written, host };
  }
  return undefined;
}

/** People with two accounts give a host another name in ssh's configuration. `ssh -G` prints that without connecting. */
async function resolveSshAlias(url: string, cancelSignal: AbortSignal): Promise<string | undefined> {
  const [, alias] = URL_FORM.exec(url.trim()) ?? SCP_FORM.exec(url.trim()) ?? [];
  if (alias === undefined || /^\s*(?:https?|git):\/\//i.test(url)) return undefined;
  const options = { cwd: "/", env: INTERNAL_ENVIRONMENT, stdin: "ignore", timeout: SSH_TIMEOUT_MS } as const;
  const { failed, stdout } = await execa("ssh", ["-G", alias], { ...options, cancelSignal, reject: false });
  const host = failed ? undefined : /^hostname (\S+)$/m.exec(stdout)?.[1];
  return host && canonicalHost(host);
}

function canonicalHost(host: string): string {
  return GITHUB_ALIASES.has(host.toLowerCase()) ? GITHUB : host.toLowerCase();
}

/** Whether the host is github.com, or one that gh is logged in to. It makes no request. */
export async function isOnGitHub({ host }: Repository, signal: AbortSignal): Promise<boolean> {
  if (host === GITHUB || host === process.env.GH_HOST?.toLowerCase()) return true;
  // With GH_ENTERPRISE_TOKEN set, `gh auth token` succeeds for every host, and gh would then send that token to any forge.
  const { ending, stdout } = await runGh(["config", "get", "user", `--host=${host}`], signal);
  return ending === "succeeded" && stdout.trim() !== "";
}

/** The link to a new or existing pull request that a forge prints during a push. git puts it on its standard error. */
export function linkInPushOutput(output: string): string | undefined {
  return stripVTControlCharacters(output)
    .split(/[\r\n]/)
    .filter((line) => line.startsWith("remote:"))
    .flatMap((line) => line.match(/https?:\/\/\S+/g) ?? [])
    .find((link) => PULL_REQUEST_PATH.test(link))
    ?.replace(/\/\/[^/]*@/, "//");
}
