/**
 * A project's settings, and the patterns of the hosts that its sandbox may reach: `NAME`, `*.NAME` or `*`, each with an
 * optional `:PORT`.
 */

export interface SandboxSettings {
  /** The patterns of the hosts that commands may connect to without a question. */
  readonly hosts: readonly string[];
  /** The folders that commands may change, besides the thread's own. */
  readonly write: readonly string[];
  /** The files and folders that commands may read, although they would be hidden. */
  readonly read?: readonly string[] | undefined;
  /** No setting asks for the sandbox, so the owner may let the project run without it where it cannot start. */
  readonly isDefault?: boolean | undefined;
}

/** A folder that pi works in, with its settings. */
export interface Project {
  readonly name: string;
  readonly folder: string;
  /** Each thread gets a git worktree and a branch, unless it asks for none. */
  readonly worktree: boolean;
  /** No setting has chosen `worktree`. */
  readonly isWorktreeDefault?: boolean | undefined;
  /** A tool call that can run or write something needs a person's approval. */
  readonly approvals: boolean;
  /** A request for approval that nobody answers is denied after this many minutes. */
  readonly approvalMinutes: number;
  /** In dollars, for each thread. 0 means no cap. */
  readonly spendCap: number;
  /** A shell command that prepares each new worktree, such as `npm ci`. */
  readonly setup?: string | undefined;
  /** A shell command that tells whether the files are in order, such as `npm test`. It runs after a turn has changed any. */
  readonly check?: string | undefined;
  /**
   * Variables for commands, the setup and the check, as the settings have them: see project-env.ts. The project in a
   * thread's record never has them.
   */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** The branch that new worktrees start from, after a fetch. Without it they start from the checked-out branch. */
  readonly base?: string | undefined;
  /** It is absent if commands run without a sandbox. */
  readonly sandbox?: SandboxSettings | undefined;
}

/** The registries of npm, Yarn, JSR, PyPI, crates.io, Go, RubyGems, Maven, Gradle, NuGet, Packagist, Hex and pub. */
export const DEFAULT_SANDBOX_HOSTS: readonly string[] = `
  registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org jsr.io npm.jsr.io pypi.org files.pythonhosted.org
  index.crates.io static.crates.io proxy.golang.org sum.golang.org rubygems.org index.rubygems.org repo.maven.apache.org
  repo1.maven.org plugins.gradle.org api.nuget.org repo.packagist.org repo.hex.pm pub.dev`
  .trim()
  .split(/\s+/);

/** A pattern without a port stands for these. */
const WEB_PORTS = [80, 443];
const PATTERN = /^(\*|(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\])(?::([1-9]\d{0,4}))?$/;

/** `host` is in lowercase, and an IPv6 address has brackets. */
export interface Destination {
  readonly host: string;
  readonly port: number;
}

function isHostPattern(text: string): boolean {
  const [, host, port = "80"] = PATTERN.exec(text) ?? [];
  return host !== undefined && host.length <= 253 && Number(port) <= 65_535;
}

/**
 * Returns the patterns that one word of the setting stands for, or null if it is not valid. A pasted URL stands for its
 * host.
 */
export function parseHostWord(word: string): readonly string[] | null {
  const text = (word.includes("://") ? (URL.parse(word)?.host ?? "") : word).toLowerCase().replace(/[./]$/, "");
  if (text === "default") return DEFAULT_SANDBOX_HOSTS;
  if (text === "none") return [];
  return isHostPattern(text) ? [text] : null;
}

/** The shortest words of the setting that stand for these patterns. */
export function toHostWords(patterns: readonly string[]): string[] {
  if (patterns.length === 0) return ["none"];
  const hasDefault = DEFAULT_SANDBOX_HOSTS.every((host) => patterns.includes(host));
  const words = patterns.map((pattern) =>
    hasDefault && DEFAULT_SANDBOX_HOSTS.includes(pattern) ? "default" : pattern,
  );
  return [...new Set(words)];
}

/** The pattern that allows just this destination. */
export function patternFor({ host, port }: Destination): string {
  return WEB_PORTS.includes(port) ? host : `${host}:${port}`;
}

export function matchesHost(pattern: string, { host, port }: Destination): boolean {
  const [, name, givenPort] = PATTERN.exec(pattern) ?? [];
  if (name === undefined || !(givenPort ? Number(givenPort) === port : WEB_PORTS.includes(port))) return false;
  return name.startsWith("*") ? host.endsWith(name.slice(1)) : host === name;
}

/** The ports of the patterns that name the machine itself, such as `localhost:5432`. */
export function loopbackPorts(patterns: readonly string[]): number[] {
  const ports = patterns.flatMap((pattern) => /^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(pattern)?.[1] ?? []);
  return [...new Set(ports.map(Number))];
}
