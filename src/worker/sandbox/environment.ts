/**
 * The environment variables of a sandboxed command, and the machine's credentials for private package registries. Such
 * a credential enters a sandbox only after the owner has passed it in.
 */
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { inspect, realPath } from "../../host/paths.ts";
import { hasCredential, isSecretVariable } from "../secrets/definition.ts";
import { toolSettingsFiles } from "./hidden-paths.ts";

/** These lead to services or files of the host, or belong to tiller's own processes. */
const HOST_NAME =
  /^(SSH_|DBUS_|GPG_AGENT|GIT_(CONFIG|SSH|ASKPASS|ALLOW_PROTOCOL)|NODE_CHANNEL_|TMUX|npm_config_(https?_|no)?proxy$)|^(DOCKER_HOST|(WAYLAND_)?DISPLAY|GNUPGHOME|XDG_(RUNTIME_DIR|\w+_HOME)|TILLER_INTERNAL|(all|https?|no)_proxy)$/i;

/** The variable by which each package manager finds its cache, and the folder that it gets in the project's cache. */
const CACHES = {
  XDG_CACHE_HOME: "xdg",
  npm_config_cache: "npm",
  PNPM_HOME: "pnpm",
  YARN_GLOBAL_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  DENO_DIR: "deno",
  COREPACK_HOME: "corepack",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GOCACHE: "go-build",
  GRADLE_USER_HOME: "gradle",
  NUGET_PACKAGES: "nuget",
  COMPOSER_CACHE_DIR: "composer",
  BUNDLE_USER_HOME: "bundler",
  BUNDLE_PATH: "gems",
  PUB_CACHE: "pub",
  HEX_HOME: "hex",
};

export type Environment = Readonly<Record<string, string>>;

export function withoutSecrets(env: NodeJS.ProcessEnv): Environment {
  const isKept = (name: string, value: string): boolean => !isSecretVariable(name, value) && !HOST_NAME.test(name);
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value !== undefined && isKept(name, value) ? [[name, value]] : [])),
  );
}

/** The names of the variables that are left out because they may be secrets. */
export function secretVariableNames(env: NodeJS.ProcessEnv): string[] {
  return Object.keys(env)
    .filter((name) => !HOST_NAME.test(name) && isSecretVariable(name, env[name] ?? ""))
    .sort();
}

interface SandboxPlaces {
  readonly temporary: string;
  readonly home: string;
  readonly cache: string;
  readonly proxyPort: number;
  /** A copy of the user's `.npmrc` without its credentials. */
  readonly npmrc: string;
  readonly isRoot: boolean;
}

export function sandboxVariables({ temporary, home, cache, proxyPort, npmrc, isRoot }: SandboxPlaces): Environment {
  const proxy = `http://127.0.0.1:${proxyPort}`;
  const direct = "localhost,127.0.0.1,::1,0.0.0.0";
  // Java ignores the proxy variables.
  const javaProxy = ["http", "https"]
    .map((each) => `-D${each}.proxyHost=127.0.0.1 -D${each}.proxyPort=${proxyPort}`)
    .join(" ");
  return {
    ...Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(cache, folder)])),
    HOME: home,
    TMPDIR: temporary,
    npm_config_userconfig: npmrc,
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    NO_PROXY: direct,
    http_proxy: proxy,
    https_proxy: proxy,
    no_proxy: direct,
    YARN_HTTP_PROXY: proxy,
    YARN_HTTPS_PROXY: proxy,
    GRADLE_OPTS: javaProxy,
    MAVEN_OPTS: `${javaProxy} -Daether.connector.http.useSystemProperties=true -Dmaven.repo.local=${join(cache, "maven")}`,
    NODE_USE_ENV_PROXY: "1",
    // As root, tar would fail to give files to the owners that the archive names.
    ...(isRoot && { TAR_OPTIONS: "--no-same-owner" }),
  };
}

/** With another value for one of these, commands would have nowhere to write, or no network. */
const FIXED_NAME = /^(HOME|TMPDIR|(YARN_)?(HTTPS?|NO|ALL)_PROXY)$/i;

/** Adds those of a project's `env` to the sandbox's own variables. Java's options are joined, because they name the proxy. */
export function withProjectVariables(ofSandbox: Environment, ofProject: Environment): Environment {
  const added = Object.entries(ofProject)
    .filter(([name]) => !FIXED_NAME.test(name))
    .map(([name, value]) => [name, name.endsWith("_OPTS") && ofSandbox[name] ? `${ofSandbox[name]} ${value}` : value]);
  return { ...ofSandbox, ...(Object.fromEntries(added) as Environment) };
}

/** Keeps the settings that say where packages come from, and drops those that may be credentials. */
export function publicNpmSettings(npmrc: string): string {
  const isPublic = (line: string): boolean =>
    /^[\w@][\w@:.-]*\s*=/.test(line) &&
    !/^[^=]*(auth|token|pass|key|otp|proxy)/i.test(line) &&
    !/:\/\/[^/\s]*@/.test(line) &&
    !hasCredential(line);
  return `${npmrc.split(/\r?\n/).filter(isPublic).join("\n")}\n`;
}

/** All that the machine has for one registry. */
export interface RegistryCredential {
  readonly npmrc: string[];
  readonly netrc: string[];
  /** The names of variables, and the paths of settings files, that have the registry's address with its password. */
  readonly variables: string[];
  readonly files: string[];
}

const REFUSAL = /\b(E?40[13]|Unauthorized|Forbidden|ENEEDAUTH|YN0041)\b|authentication (required|failed)/i;
const URL_WITH_USER = /(?<=https?:\/\/)[^/\s@]+@([\w.:-]+)/g;

function readText(file: string): string {
  return inspect(realPath(file))?.isFile() ? readFileSync(file, "utf8") : "";
}

export function readUserNpmrc(): string {
  return readText(process.env.NPM_CONFIG_USERCONFIG ?? join(homedir(), ".npmrc"));
}

/** By host, with its port if it has one. `projectFolder` is the user's, whose `.npmrc` may name a variable for a token. */
export function findRegistryCredentials(projectFolder: string): Map<string, RegistryCredential> {
  const found = new Map<string, RegistryCredential>();
  const of = (host: string): RegistryCredential => {
    if (!found.has(host)) found.set(host, { npmrc: [], netrc: [], variables: [], files: [] });
    return found.get(host) as RegistryCredential;
  };
  for (const [text, isUsers] of [
    [readUserNpmrc(), true] as const,
    [readText(join(projectFolder, ".npmrc")), false] as const,
  ]) {
    for (const [line, host = ""] of text.matchAll(/^\s*\/\/([\w.:-]+)\/\S*:(?:_\w+|username)\s*=.*$/gm)) {
      const variables = [...line.matchAll(/\$\{(\w+)\??\}/g)].flatMap(([, name = ""]) =>
        process.env[name] ? name : [],
      );
      if (isUsers) of(host).npmrc.push(line.trim());
      if (variables.length > 0) of(host).variables.push(...variables);
    }
  }
  for (const entry of readText(process.env.NETRC ?? join(homedir(), ".netrc")).split(/(?=\b(?:machine|default)\s)/)) {
    const host = /^machine\s+([\w.-]+)/.exec(entry)?.[1];
    if (host) of(host).netrc.push(entry.trim());
  }
  for (const [name, value = ""] of Object.entries(process.env).filter(([each]) => /INDEX|REGISTRY|GOPROXY/i.test(each)))
    for (const [, host = ""] of value.matchAll(URL_WITH_USER)) of(host).variables.push(name);
  for (const file of toolSettingsFiles())
    for (const [, host = ""] of readText(file).matchAll(URL_WITH_USER)) of(host).files.push(file);
  return found;
}

/** `output` is that of a failed install. npm does not always name the registry, so the hosts that it contacted count too. */
export function findRefusingRegistry(
  projectFolder: string,
  output: string,
  contacted: readonly string[],
): string | null {
  if (!REFUSAL.test(output)) return null;
  const hosts = [...findRegistryCredentials(projectFolder).keys()];
  const wasContacted = (host: string): boolean =>
    contacted.some((each) => each === host || each.startsWith(`${host}:`));
  return hosts.find((host) => output.includes(host)) ?? hosts.find(wasContacted) ?? null;
}
