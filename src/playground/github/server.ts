/** A stand-in for GitHub, which the real gh reaches through a Unix socket and the real git through local folders. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { createApi } from "./api.ts";
import { type MergeMethod, openRepositories } from "./repositories.ts";
import {
  type Issue,
  isPull,
  type NewComment,
  type NewIssue,
  type NewPullRequest,
  type NewReview,
  type Permission,
  type PullRequest,
  Store,
  summarize,
  summarizeIssue,
} from "./store.ts";

/** The latest commit of a pull request. */
export interface Head {
  readonly commit: string;
  changedFiles(): string[];
  /** Returns undefined if the commit has no such file. */
  read(path: string): string | undefined;
}

export interface GitHubStandIn {
  /**
   * Variables with which gh and git reach the stand-in and nothing else. Under them `git remote get-url` prints a local
   * path, and `git config remote.NAME.url` prints the address on github.com.
   */
  readonly env: Readonly<Record<string, string>>;
  /**
   * Makes a bare copy of `sourceFolder` as `OWNER/NAME`, in place of any earlier one, and returns its URL. A repository
   * of the same name with another owner counts as a fork.
   */
  addRepository(fullName: string, sourceFolder: string): Promise<string>;
  /** Its pull requests to other repositories stay, without a head repository. */
  deleteRepository(fullName: string): void;
  openIssue(fullName: string, issue: NewIssue): Issue;
  /** Leaves out pull requests. Merging one into the default branch closes the issues that its body says it closes. */
  issues(): Issue[];
  closeIssue(number: number): void;
  /** Opens one as another person would. The branch must have been pushed. */
  openPullRequest(fullName: string, pullRequest: NewPullRequest): PullRequest;
  allowMergeMethods(fullName: string, methods: readonly MergeMethod[]): void;
  /** Makes gh's token a fine-grained one that lacks these permissions in the repository. */
  denyPermissions(fullName: string, permissions: readonly Permission[]): void;
  /** Whether the repository has an app that has been asked for checks, and has yet to start one. */
  setSlowService(fullName: string, isWaiting: boolean): void;
  /** Reports a pull request as "behind" while it lacks a commit of its base. */
  requireUpToDate(fullName: string): void;
  pullRequests(): PullRequest[];
  head(number: number): Head;
  /** Checks belong to the current head commit. Its workflow run lasts until each started check has failed or passed. */
  startCheck(number: number, name: string): void;
  /** With an empty `log`, the request for the log fails, as it does for an expired one. */
  failCheck(number: number, name: string, log: string): void;
  passCheck(number: number, name: string): void;
  cancelCheck(number: number, name: string): void;
  /** Puts later checks in a new run of the workflow. Those of the earlier run stay on the commit. */
  rerunWorkflow(number: number): void;
  /** On an issue or a pull request. */
  comment(number: number, comment: NewComment): void;
  review(number: number, review: NewReview): void;
  approve(number: number, author: string): void;
  /** Adds a merge commit to the base branch. Throws if there are conflicts. */
  merge(number: number): void;
  closePullRequest(number: number): void;
  /** Calls `listener` when a pull request is created or merged. Returns a function that removes it. */
  onChange(listener: (pullRequest: PullRequest) => void): () => void;
  close(): Promise<void>;
}

export async function startGitHub(folder: string): Promise<GitHubStandIn> {
  const repositoriesFolder = resolve(folder, "repositories");
  const store = new Store(openRepositories(repositoriesFolder));
  const token = randomUUID();
  // A socket's path is limited to about 100 bytes, which a path inside `folder` could exceed.
  const socketFolder = mkdtempSync(join(tmpdir(), "tiller-gh-"));
  const socket = join(socketFolder, "api");
  const handle = getRequestListener(createApi(store, token).fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void handle(request, response)).listen(socket);
  await once(server, "listening");
  return {
    env: writeClientConfig(resolve(folder), { socket, token, repositoriesFolder }),
    async addRepository(fullName, sourceFolder): Promise<string> {
      store.repositories.add(fullName, sourceFolder);
      return `https://github.com/${fullName}.git`;
    },
    deleteRepository: (fullName) => store.repositories.remove(fullName),
    openIssue: (fullName, issue) => summarizeIssue(store.createIssue(fullName, issue)),
    issues: () => store.issues.filter((issue) => !isPull(issue)).map(summarizeIssue),
    closeIssue: (number) => store.end(store.findIssue(number), "closed"),
    openPullRequest: (fullName, pullRequest) => summarize(store.create(fullName, pullRequest)),
    allowMergeMethods: (fullName, methods) => void store.mergeMethods.set(fullName, methods),
    denyPermissions: (fullName, permissions) => void store.deniedPermissions.set(fullName, permissions),
    setSlowService: (fullName, isWaiting) => void store.withSlowService[isWaiting ? "add" : "delete"](fullName),
    requireUpToDate: (fullName) => void store.requiringUpToDate.add(fullName),
    pullRequests: () => store.pulls.map(summarize),
    head(number): Head {
      const pull = store.find(number);
      const commit = store.headOf(pull);
      return {
        commit,
        changedFiles: () => store.repositories.changedFiles(pull.repository, pull.base, commit),
        read: (path) => store.repositories.read(pull.repository, commit, path),
      };
    },
    startCheck: (number, name) => store.setCheck(store.find(number), name, null),
    failCheck: (number, name, log) => store.setCheck(store.find(number), name, "failure", log),
    passCheck: (number, name) => store.setCheck(store.find(number), name, "success"),
    cancelCheck: (number, name) => store.setCheck(store.find(number), name, "cancelled"),
    rerunWorkflow: (number) => void store.startRun(store.find(number)),
    comment: (number, comment) => void store.findIssue(number).comments.push({ ...comment, ...store.stamp() }),
    review: (number, review) => store.review(store.find(number), review),
    approve: (number, author) => store.review(store.find(number), { author, state: "APPROVED" }),
    merge: (number) => store.merge(store.find(number), "merge"),
    closePullRequest: (number) => store.end(store.find(number), "closed"),
    onChange(listener): () => void {
      store.listeners.add(listener);
      return () => void store.listeners.delete(listener);
    },
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, "close");
      rmSync(socketFolder, { recursive: true, force: true });
    },
  };
}

// Points the real gh and the real git at the stand-in for GitHub.

const URL_PREFIXES = ["https://github.com/", "git@github.com:", "ssh://git@github.com/"];

interface Endpoints {
  readonly socket: string;
  readonly token: string;
  readonly repositoriesFolder: string;
}

/** Writes the configuration of both programs into `folder`, and returns the variables that select it. */
function writeClientConfig(folder: string, { socket, token, repositoriesFolder }: Endpoints): Record<string, string> {
  const ghFolder = join(folder, "gh");
  mkdirSync(ghFolder, { recursive: true });
  // gh sends the requests for every host to this socket, without TLS.
  writeFileSync(join(ghFolder, "config.yml"), `version: "1"\nhttp_unix_socket: ${JSON.stringify(socket)}\n`);

  // The worker sets GIT_CONFIG_COUNT and GIT_CONFIG_PARAMETERS for its own commands, so these settings need a file.
  const gitConfig = join(folder, "gitconfig");
  const lines = [
    `[url ${JSON.stringify(`${repositoriesFolder}/`)}]`,
    ...URL_PREFIXES.flatMap((prefix) => [`insteadOf = ${prefix}`, `pushInsteadOf = ${prefix}`]),
    // GIT_CONFIG_GLOBAL hides the user's own files, which hold the identity for commits.
    "[include]",
    "path = ~/.config/git/config",
    "path = ~/.gitconfig",
  ];
  writeFileSync(gitConfig, `${lines.join("\n")}\n`);

  return {
    GH_CONFIG_DIR: ghFolder,
    GH_TOKEN: token,
    GH_NO_UPDATE_NOTIFIER: "1",
    GH_NO_EXTENSION_UPDATE_NOTIFIER: "1",
    GH_TELEMETRY: "false",
    GIT_CONFIG_GLOBAL: gitConfig,
    GIT_ALLOW_PROTOCOL: "file",
  };
}
