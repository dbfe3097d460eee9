/** The environment variables of a sandboxed command. */
import { join } from "node:path";
import { hasCredential, isSecretVariable } from "../secrets/definition.ts";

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

export interface SandboxPlaces {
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

/** Keeps the settings that say where packages come from, and drops those that may be credentials. */
export function publicNpmSettings(npmrc: string): string {
  const isPublic = (line: string): boolean =>
    /^[\w@][\w@:.-]*\s*=/.test(line) &&
    !/^[^=]*(auth|token|pass|key|otp|proxy)/i.test(line) &&
    !/:\/\/[^/\s]*@/.test(line) &&
    !hasCredential(line);
  return `${npmrc.split(/\r?\n/).filter(isPublic).join("\n")}\n`;
}
