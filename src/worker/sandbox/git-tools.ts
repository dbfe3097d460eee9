/**
 * Makes git work in a thread's sandboxes as it does outside. It writes the user's settings without their credentials, and
 * the small programs through which git asks for a fetch, a push, an LFS object or a signature, and it answers those.
 */
import { once } from "node:events";
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { nameFor } from "../../host/home.ts";
import { entryPoint } from "../../host/package-files.ts";
import { entriesOf, findProgram, inspect, isWithin, realPath, splitSearchPath } from "../../host/paths.ts";
import { quoteForShell } from "../../host/shell.ts";
import { describeError } from "../../protocol/text.ts";
import { findRepository } from "../git/changes.ts";
import { type GitSandbox, withGitIn } from "../git/confinement.ts";
import { writeRepositorySettings } from "../git/git-folder.ts";
import type { GitLayout } from "../git/layout.ts";
import { listAlternates } from "../git/object-store.ts";
import { type GitSetting, tryGitOutside } from "../git/outside.ts";
import { HOST_PATH } from "../git/run.ts";
import { listUserSubmodules, type UserSubmodule } from "../git/submodules.ts";
import {
  asUrl,
  formatSettings,
  isSecretSetting,
  publicSettings,
  readUserSettings,
  remoteNames,
  settingsStamp,
  type UserSettings,
  valueOf,
} from "../git/user-settings.ts";
import { withoutCredential } from "../secrets/definition.ts";
import { type GitReply, gitRequestSchema } from "./git-protocol.ts";
import { GitRequests, type RequestContext } from "./git-requests.ts";
import { pathsOfProgram } from "./hidden-paths.ts";
import type { Additions } from "./policy.ts";
import { sandboxFolders, type SandboxSpec } from "./spec.ts";

const REQUEST_LIMIT = 16 * 1024 * 1024;
/** Each request starts a process outside. */
const CONNECTIONS_LIMIT = 32;
const HELPERS = [
  "git-remote-tiller",
  "git-remote-tiller-submodule",
  "tiller-lfs",
  "tiller-gpg",
  "tiller-gpgsm",
  "tiller-ssh-keygen",
];
/** With these, Node loads its HTTP client and certificates at each start. The helpers use no network. */
const NETWORK_VARIABLES = ["NODE_USE_ENV_PROXY", "NODE_EXTRA_CA_CERTS"];
const PATH_SETTING =
  /^(core\.(excludesfile|attributesfile|hookspath)|commit\.template|gpg\.ssh\.revocationfile|blame\.ignorerevsfile)$/;

const SIGNING_SETTINGS: readonly GitSetting[] = [
  ["gpg.program", "tiller-gpg"],
  ["gpg.x509.program", "tiller-gpgsm"],
  ["gpg.ssh.program", "tiller-ssh-keygen"],
  // git only passes this on to the program above. The user's own command runs outside.
  ["gpg.ssh.defaultKeyCommand", "echo ssh-ed25519 default"],
];

export interface PreparedGit extends Additions {
  /** The folder to put first on the PATH. */
  readonly programs: string;
  readonly systemSettingsFile: string;
  /** These must win over the configuration of the user's repository, in a sandbox that shows that repository. */
  readonly overrides: readonly GitSetting[];
}

export class GitTools {
  readonly #spec: SandboxSpec;
  readonly #requests: GitRequests;
  readonly #sandbox: GitSandbox;
  readonly #repository: RequestContext["repository"];
  #prepared: Promise<PreparedGit> | null = null;
  #stamp = "";
  #server: Server | null = null;
  #socket: string | null = null;

  /** `sandbox` is that of the thread's commands, in which git runs to take commits out for a push. */
  constructor(spec: SandboxSpec, sandbox: GitSandbox, context: RequestContext) {
    this.#spec = spec;
    this.#sandbox = sandbox;
    this.#repository = context.repository;
    this.#requests = new GitRequests(context);
  }

  /** The files are written again if the user has changed their settings, for example to add a remote. */
  prepare(): Promise<PreparedGit> {
    const stamp = settingsStamp(findRepository(this.#spec.projectFolder));
    if (this.#prepared && stamp === this.#stamp) return this.#prepared;
    this.#stamp = stamp;
    const prepared = Promise.allSettled([this.#prepared]).then(() => this.#prepare());
    prepared.catch(() => (this.#stamp = ""));
    return (this.#prepared = prepared);
  }

  close(): void {
    this.#server?.close();
  }

  async #prepare(): Promise<PreparedGit> {
    const { projectFolder, root, rights } = this.#spec;
    const { tools } = sandboxFolders(this.#spec);
    if (this.#socket === null) rmSync(tools, { recursive: true, force: true });
    else if (this.#repository) await writeRepositorySettings(this.#repository, true);
    mkdirSync(tools, { recursive: true, mode: 0o700 });
    const folder = realPath(tools);
    const [programs, systemSettingsFile] = [join(folder, "bin"), join(folder, "gitconfig")];
    const prepared = { programs, systemSettingsFile, readable: [], substitutes: new Map(), overrides: [] };
    const git = findProgram(["git"], splitSearchPath(HOST_PATH));
    if (git === null) return prepared;
    const project = findRepository(projectFolder);
    const [settings, submodules] = await Promise.all([
      readUserSettings(project),
      project ? listUserSubmodules(project) : [],
    ]);
    const socket = (this.#socket ??= await this.#listen(folder));
    for (const name of HELPERS) writeProgram(join(programs, name), [name, socket], NETWORK_VARIABLES);
    if (rights === "edit") writeScript(join(programs, "git"), guardScript(git, realPath(root)));

    const write = (name: string, some: readonly GitSetting[]): string => {
      writeFileAtomic(join(folder, name), formatSettings(some), false);
      return join(folder, name);
    };
    const routes = remoteNames(settings.all).map((name): GitSetting => [`remote.${name}.vcs`, "tiller"]);
    const helpers = [
      ...SIGNING_SETTINGS,
      ...copyAllowedSigners(settings, project, folder),
      ...lfsSettings(join(programs, "tiller-lfs")),
    ];
    // Repositories that a command makes elsewhere, as a test may, get only what the user's would.
    const scopes = [rights === "worktree" ? join(realPath(root), ".git") : [], project?.commonDir ?? []].flat();
    const includes = scopes.flatMap((gitDir) => [
      ...includeIn(
        [gitDir, `${gitDir}/**`],
        gitDir === project?.commonDir ? write("project", publicSettings(settings.all)) : "",
      ),
      ...includeIn([`${gitDir}/modules/**`], write("identity", publicSettings(settings.all).filter(isIdentity))),
      ...includeIn([gitDir, `${gitDir}/**`], write("helpers", helpers)),
      ...includeIn([gitDir, `${gitDir}/worktrees/*`], write("remotes", routes)),
    ]);
    write("gitconfig", [...publicSettings(settings.general), ...submoduleSettings(submodules), ...includes]);
    if (!project) return { ...prepared, readable: pathsInSettings(settings, null) };
    const substitutes = new Map<string, string>();
    for (const { commonDir } of [project, ...submodules.map(({ layout }) => layout)]) {
      const clean = await withoutSecretSettings(project, join(commonDir, "config"));
      if (clean) substitutes.set(join(commonDir, "config"), write(`config-${nameFor(commonDir)}`, clean));
    }
    return {
      ...prepared,
      readable: [...pathsInSettings(settings, project), ...(await listAlternates(project))],
      substitutes,
      overrides: [...routes, ...helpers],
    };
  }

  /** A socket's path can have only about 100 bytes, so both ends name it from inside its folder. */
  async #listen(folder: string): Promise<string> {
    const [name, cwd] = [`git-${process.pid}.socket`, inspect(".")?.nlink ? process.cwd() : "/"];
    this.#server?.close();
    const server = (this.#server = createServer((socket) => this.#serve(socket)).unref());
    server.maxConnections = CONNECTIONS_LIMIT;
    process.chdir(folder);
    try {
      server.listen(name);
    } finally {
      process.chdir(cwd);
    }
    await once(server, "listening");
    return join(folder, name);
  }

  #serve(socket: Socket): void {
    const ended = new AbortController();
    let text = "";
    const answer = async (): Promise<GitReply> => {
      const request = v.parse(gitRequestSchema, JSON.parse(text));
      return { value: await withGitIn(this.#sandbox, () => this.#requests.handle(request, ended.signal)) };
    };
    socket.on("error", () => {}).on("close", () => ended.abort());
    socket.setEncoding("utf8").on("data", (chunk: string) => {
      if (text.endsWith("\n") || (text += chunk).length > REQUEST_LIMIT) return void socket.destroy();
      if (!text.endsWith("\n")) return;
      void answer()
        .catch((error: unknown) => ({ error: describeError(error) }))
        .then((reply) => socket.end(JSON.stringify(reply)));
    });
  }
}

function writeScript(file: string, body: string): void {
  writeFileAtomic(file, `#!/bin/sh\n${body}\n`, false);
  chmodSync(file, 0o700);
}

/** Writes a script that runs git-main.ts with these arguments, followed by its own. It empties the variables in `unused`. */
export function writeProgram(file: string, args: readonly string[], unused: readonly string[] = []): void {
  const command = [process.execPath, entryPoint("worker/git-main"), ...args].map(quoteForShell).join(" ");
  writeScript(file, `${["NODE_OPTIONS", ...unused].join("= ")}= exec ${command} "$@"`);
}

/**
 * Every other git command that changes files first locks the index, and so fails at once where git's folder is read-only.
 * `clean` and `apply` would stop halfway, at the first protected file, and `stash` would fail without a word.
 */
function guardScript(git: string, root: string): string {
  const refusal = `In the project's own folder, git can only read, so git $command was refused, and nothing was changed.`;
  return `command= skip=
for word; do
  if [ -n "$skip" ]; then skip=
  elif [ -z "$command" ]; then case $word in -C | -c | --git-dir | --work-tree) skip=1 ;; -*) ;; *) command=$word ;; esac
  else case $command:$word in clean:--dry-run | apply:--check | apply:--stat | apply:--numstat | stash:list | stash:show) command=read ;; *:--*) ;; clean:-*n*) command=read ;; esac
  fi
done
case $command in clean | apply | stash)
  case $(pwd -P)/ in ${quoteForShell(root)}/*) echo "${refusal}" >&2; exit 1 ;; esac
esac
exec ${quoteForShell(git)} "$@"`;
}

function includeIn(gitDirs: readonly string[], file: string): GitSetting[] {
  const escape = (pattern: string): string => pattern.replace(/[[\]?\\]|\*(?!\*?$)/g, "\\$&");
  return file === "" ? [] : gitDirs.map((gitDir) => [`includeIf.gitdir:${escape(gitDir)}.path`, file]);
}

/** A submodule has its own configuration, but the same person commits there. */
function isIdentity([key]: GitSetting): boolean {
  return /^(user|author|committer|gpg)\.|\.gpgsign$/.test(key);
}

/** The file has only public keys, but is usually in `~/.ssh`. */
function copyAllowedSigners({ all }: UserSettings, project: GitLayout | null, folder: string): GitSetting[] {
  const value = valueOf(all, "gpg.ssh.allowedsignersfile")?.replace(/^~(?=\/)/, homedir());
  if (!value) return [];
  // A file of the project is visible as it is, and a command could have made it a link.
  const isInProject = !isAbsolute(value) || (project !== null && isWithin(value, project.root));
  if (isInProject || !inspect(realPath(value))?.isFile()) return [["gpg.ssh.allowedSignersFile", value]];
  copyFileSync(value, join(folder, "allowed-signers"));
  return [["gpg.ssh.allowedSignersFile", join(folder, "allowed-signers")]];
}

function lfsSettings(program: string): GitSetting[] {
  return Object.entries({
    "lfs.standalonetransferagent": "tiller",
    "lfs.customtransfer.tiller.path": program,
    "lfs.customtransfer.tiller.concurrent": "false",
    "lfs.locksverify": "false",
  });
}

/** A submodule is cloned before it has a repository of its own, so it is recognised by its address. */
function submoduleSettings(submodules: readonly UserSubmodule[]): GitSetting[] {
  return [
    ["protocol.tiller.allow", "always"],
    ["protocol.tiller-submodule.allow", "always"],
    ...submodules.flatMap(({ url }) =>
      [...new Set([url, asUrl(url)])].map((each): GitSetting => [`url.tiller-submodule::${url}.insteadOf`, each]),
    ),
  ];
}

/** The files that the settings name, and the programs that the user's filters and hooks call by their full paths. */
function pathsInSettings({ all }: UserSettings, project: GitLayout | null): string[] {
  const named = all.flatMap(([key, value]) => (PATH_SETTING.test(key) ? value.replace(/^~(?=\/)/, homedir()) : []));
  const usual = ["ignore", "attributes"].map((name) => join(homedir(), ".config/git", name));
  const hooksFolder = join(project?.commonDir ?? "/dev/null", "hooks");
  const hooks = entriesOf(hooksFolder).filter((entry) => entry.isFile() && !entry.name.endsWith(".sample"));
  const scripts = [
    ...publicSettings(all).flatMap(([key, value]) => (/^(filter|diff|merge)\./.test(key) ? value : [])),
    ...hooks.map(({ name }) => readFileSync(join(hooksFolder, name), "latin1").slice(0, 10_000)),
  ];
  const isProgram = (path: string): boolean => ((inspect(realPath(path))?.mode ?? 0) & 0o111) !== 0;
  const programs = scripts.flatMap((text) => text.match(/(?<=^|[\s"'=!])\/[\w./@+-]+/g) ?? []).filter(isProgram);
  const isOutsideProject = (path: string): boolean => isAbsolute(path) && !(project && isWithin(project.root, path));
  return [...named, ...usual, ...programs.flatMap(pathsOfProgram)].filter(isOutsideProject);
}

/** The settings of one file with its credentials taken out, or null if it has none. */
async function withoutSecretSettings({ root }: GitLayout, file: string): Promise<GitSetting[] | null> {
  const output = (await tryGitOutside(root, ["config", "--file", file, "--list", "--null"])) ?? "";
  const all = [...output.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)].map(([, key = "", value = "true"]): GitSetting => [
    key,
    value,
  ]);
  if (!all.some(isSecretSetting)) return null;
  return all
    .map(([key, value]): GitSetting => [key, withoutCredential(value)])
    .filter((each) => !isSecretSetting(each));
}
