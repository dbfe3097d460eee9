/** Reads the user's git configuration, and decides which of it a thread gets. A clone would copy none. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { hasCredential, withoutCredential } from "../secrets/definition.ts";
import { inspect, realPath, stampOf } from "../../host/paths.ts";
import { withGitIn } from "./confinement.ts";
import type { GitLayout } from "./layout.ts";
import type { GitSetting } from "./outside.ts";
import { git } from "./run.ts";

export interface UserSettings {
  /** What git uses in any folder. */
  readonly general: readonly GitSetting[];
  /** What git uses in this repository, in order. */
  readonly all: readonly GitSetting[];
  /** Those of `all` that come from the repository's own files, or from an `includeIf` that matches it. */
  readonly specific: readonly GitSetting[];
}

/** These describe one repository's layout, or name files whose settings are listed anyway. */
const STRUCTURAL =
  /^(core\.(bare|worktree|repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|logallrefupdates|fsmonitor)$|(extensions|include|includeif|tiller)\.|lfs\.(storage|repositoryformatversion)$)/;

/** Only these sections enter a sandbox, because any other may belong to a tool that keeps a credential there. */
const SHARED_SECTIONS = new Set(
  `user author committer core filter diff merge pull push fetch rebase commit tag init branch checkout alias apply am status
  log format pretty color rerere stash submodule lfs i18n gpg blame grep advice index feature notes hooks`.split(/\s+/),
);
/** These need the user's terminal, desktop or credentials. */
const HOST_ONLY =
  /^(core\.(sshcommand|askpass|gitproxy|pager|editor)|init\.templatedir|push\.gpgsign|gpg\.(.+\.)?(program|defaultkeycommand|allowedsignersfile)|lfs\.(.*\.)?(url|pushurl|access|standalonetransferagent)|lfs\.customtransfer\..*)$/;
const SECRET_KEY = /(token|secret|passw\w*|pass|apikey|extraheader|cookie)$|^credential\.(.*\.)?helper$/;

async function list(cwd: string, gitDir: string): Promise<(GitSetting & { origin: string })[]> {
  const args = ["config", "--list", "--null", "--show-origin"];
  const output = await withGitIn(null, () => git(cwd, args, { env: { GIT_DIR: gitDir, GIT_CONFIG_PARAMETERS: "" } }));
  return [...output.matchAll(/([^\0]*)\0([^\n\0]*)(?:\n([^\0]*))?\0/g)].map(
    ([, origin = "", key = "", value = "true"]) => Object.assign([key, value] as const, { origin }),
  );
}

/** Opening a session reads the settings several times. `settingsStamp` misses included files, so the cache expires soon. */
const KEPT_MS = 1_000;
let latest: { readonly key: string; readonly at: number; readonly settings: Promise<UserSettings> } | undefined;

/** Without a repository, `all` is the same as `general`. */
export function readUserSettings(layout: GitLayout | null): Promise<UserSettings> {
  const [key, at] = [`${layout?.gitDir} ${settingsStamp(layout)}`, performance.now()];
  if (latest?.key !== key || at - latest.at > KEPT_MS) latest = { key, at, settings: listSettings(layout) };
  return latest.settings;
}

async function listSettings(layout: GitLayout | null): Promise<UserSettings> {
  const [general, found] = await Promise.all([list("/", "/dev/null"), layout && list(layout.root, layout.gitDir)]);
  const origins = new Set(general.map(({ origin }) => origin));
  const isPortable = ([key]: GitSetting): boolean => !STRUCTURAL.test(key);
  const all = (found ?? general).filter(isPortable);
  return { general: general.filter(isPortable), all, specific: all.filter(({ origin }) => !origins.has(origin)) };
}

/** Changes when `git config` or `git remote` changes a setting. Reading it starts no process. */
export function settingsStamp(layout: GitLayout | null): string {
  const files = [...globalSettingsFiles(), ...(layout ? [join(layout.commonDir, "config")] : [])];
  return files.map((file) => stampOf(inspect(realPath(file)))).join();
}

export function globalSettingsFiles(): string[] {
  const { GIT_CONFIG_GLOBAL: global, XDG_CONFIG_HOME: config = join(homedir(), ".config") } = process.env;
  return global ? [resolve(global)] : [join(homedir(), ".gitconfig"), join(config, "git", "config")];
}

/** git uses the last value of a key. The section and the name in `key` must be in lowercase. */
export function valueOf(settings: readonly GitSetting[], key: string): string | undefined {
  return settings.findLast(([each]) => each === key)?.[1];
}

export function isSecretSetting([key, value]: GitSetting): boolean {
  // The usual credential helper is only a program's name. A shell snippet may print a password.
  const isProgramName = key.endsWith(".helper") && !value.startsWith("!");
  return (SECRET_KEY.test(key) && !isProgramName) || hasCredential(key) || hasCredential(value);
}

/** `git clone` looks for a plain path itself, where a sandbox hides it, before it applies `insteadOf`. */
export function asUrl(address: string): string {
  return address.startsWith("/") ? `file://${address}` : address;
}

/** The settings that may enter a sandbox. */
export function publicSettings(settings: readonly GitSetting[]): GitSetting[] {
  return settings
    .map(([key, value]): GitSetting => [
      key,
      /^submodule\..*\.url$/.test(key) ? asUrl(withoutCredential(value)) : value,
    ])
    .filter(([key]) => SHARED_SECTIONS.has(key.slice(0, key.indexOf("."))) && !HOST_ONLY.test(key))
    .filter((setting) => !isSecretSetting(setting));
}

/** These settings name the remotes and what tracks them. A worktree has its own copy, which commands can change. */
export function isRemoteSetting([key]: GitSetting): boolean {
  return /^(remote\..+\.(url|pushurl|fetch|tagopt|promisor|partialclonefilter)|branch\..+\.(remote|merge))$/.test(key);
}

export function remoteNames(settings: readonly GitSetting[]): string[] {
  return [...new Set(settings.flatMap(([key]) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []))];
}

/** The text of a git configuration file. */
export function formatSettings(settings: readonly GitSetting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  let previous = "";
  return settings
    .map(([key, value]) => {
      const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/s.exec(key) ?? [];
      const header = `[${section}${subsection === undefined ? "" : ` ${quote(subsection)}`}]\n`;
      const start = header === previous ? "" : (previous = header);
      return `${start}\t${name} = ${/^[\w@/.:+*-]+$/.test(value) ? value : quote(value)}\n`;
    })
    .join("");
}
