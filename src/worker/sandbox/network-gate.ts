/** Decides where a connection from a sandbox may go, and asks the owner about new hosts. */
import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { type Destination, matchesHost, patternFor } from "../../host/project.ts";
import type { Decision } from "../../protocol/dialogs.ts";
import type { Grants } from "./grants.ts";

/** A command that tries many hosts must not flood the thread. */
const OPEN_QUESTIONS_LIMIT = 3;
const NOTES_KEPT = 10;

/** Resolves to null if nobody answered. */
type AskAboutHost = (host: string) => Promise<Decision | null>;

export type Route =
  | { readonly kind: "blocked"; readonly reason: string }
  | { readonly kind: "upstream"; readonly proxy: string }
  /** The connection must go to these addresses, because a second look-up could give others. */
  | { readonly kind: "direct"; readonly addresses: readonly string[] };

export class NetworkGate {
  readonly #hosts: () => readonly string[];
  readonly #grants: Grants;
  readonly #ask: AskAboutHost;
  /** By pattern, the answers that hold for the current run. A null allows the host; a string says why it is blocked. */
  readonly #answers = new Map<string, string | null>();
  readonly #questions = new Map<string, Promise<string | null>>();
  /** The hosts that commands have connected to, as patterns. */
  readonly contacted = new Set<string>();
  readonly #notes = new Set<string>();

  /** `hosts` returns the patterns of the project's settings, which can change at any time. */
  constructor(hosts: () => readonly string[], grants: Grants, ask: AskAboutHost) {
    this.#hosts = hosts;
    this.#grants = grants;
    this.#ask = ask;
  }

  get openQuestions(): Promise<unknown>[] {
    return [...this.#questions.values()];
  }

  /** Call this when a run starts or ends. */
  forgetAnswers(): void {
    this.#answers.clear();
  }

  /** The pattern is allowed until the run ends. */
  allowOnce(pattern: string): void {
    this.#answers.set(pattern, null);
  }

  /** The patterns that are allowed now. */
  get allowed(): string[] {
    const once = [...this.#answers].flatMap(([pattern, refusal]) => (refusal === null ? pattern : []));
    return [...this.#hosts(), ...this.#grants.list("host"), ...once];
  }

  /** What the model should be told about the connections since the last call. */
  takeNotes(): string[] {
    const notes = [...this.#notes];
    this.#notes.clear();
    return notes;
  }

  /** A name is looked up only once it is allowed, because a look-up can itself carry data out. */
  async route(destination: Destination, isHttp: boolean): Promise<Route> {
    const refusal = await this.#refusalFor(destination, this.#hosts());
    if (refusal !== null) return { kind: "blocked", reason: refusal };
    const { host, port } = destination;
    this.contacted.add(patternFor(destination));
    const proxy = upstreamProxy(process.env, destination, isHttp);
    // Behind a proxy, this machine may be unable to look up public names.
    const found = await lookup(host.replace(/^\[|\]$/g, ""), { all: true }).catch((error: unknown) =>
      proxy ? [] : Promise.reject(error),
    );
    const all = found.map(({ address }) => address);
    const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
    const named = this.#hosts().filter((pattern) => !pattern.startsWith("*"));
    const isNamed = named.some((pattern) => matchesHost(pattern, destination));
    const addresses = isNamed ? all : all.filter((address) => !isPrivateAddress(address, own));
    const [first] = all;
    if (first !== undefined && addresses.length === 0) {
      // Whoever controls a name can point it at this machine or its network, so the address needs its own permission.
      const address = host === "localhost" ? destination : toDestination(first, port);
      const reason = address ? await this.#refusalFor(address, named) : `The sandbox blocked ${host}.`;
      if (reason !== null) return { kind: "blocked", reason };
      addresses.push(...(host === "localhost" ? all : [first]));
    }
    return proxy ? { kind: "upstream", proxy } : { kind: "direct", addresses };
  }

  /** Resolves to null if the destination is allowed. */
  async #refusalFor(destination: Destination, configured: readonly string[]): Promise<string | null> {
    const matches = (pattern: string): boolean => matchesHost(pattern, destination);
    if (configured.some(matches) || this.#grants.list("host").some(matches)) return null;
    const pattern = patternFor(destination);
    const known = this.#answers.get(pattern);
    const refusal = known === undefined ? await (this.#questions.get(pattern) ?? this.#askAbout(pattern)) : known;
    if (refusal !== null) this.#note(refusal);
    return refusal;
  }

  #askAbout(pattern: string): Promise<string | null> {
    const blocked = (why: string): string => `The sandbox blocked a connection to ${pattern}: ${why}.`;
    if (this.#questions.size >= OPEN_QUESTIONS_LIMIT)
      return Promise.resolve(blocked("the owner has yet to answer about other hosts"));
    const decide = async (): Promise<string | null> => {
      const { button: answer, text } = (await this.#ask(pattern)) ?? {};
      const isAllowed = answer === "once" || answer === "always";
      const refusal = isAllowed
        ? null
        : blocked(answer ? `the user denied it${text && ` (${text})`}` : "nobody answered");
      if (answer === "always") this.#grants.add("host", pattern);
      else this.#answers.set(pattern, refusal);
      if (isAllowed) this.#note(`The owner has allowed ${pattern}. If the command timed out waiting, run it again.`);
      return refusal;
    };
    const question = decide().finally(() => this.#questions.delete(pattern));
    this.#questions.set(pattern, question);
    return question;
  }

  #note(text: string): void {
    if (this.#notes.size < NOTES_KEPT) this.#notes.add(text);
  }
}

/** The loopback, private, link-local, multicast and reserved ranges, and those that embed an IPv4 address in IPv6. */
const PRIVATE_RANGES = `
  0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15
  224.0.0.0/3 ::/96 64:ff9b:1::/48 2002::/16 fc00::/7 fe80::/9 ff00::/8`;

const privateRanges = new BlockList();
for (const [, network = "", bits] of PRIVATE_RANGES.matchAll(/(\S+)\/(\d+)/g))
  privateRanges.addSubnet(network, Number(bits), familyOf(network));

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

/** `ownAddresses` are those of this machine, which may be public. */
export function isPrivateAddress(address: string, ownAddresses: readonly string[]): boolean {
  return ownAddresses.includes(address) || privateRanges.check(address, familyOf(address));
}

/** Returns null if the name is not valid. Every spelling of an address, such as 0x7f.1, becomes the usual one. */
export function toDestination(hostname: string, port: number): Destination | null {
  const host = URL.parse(`http://${isIP(hostname) === 6 ? `[${hostname}]` : hostname}`)?.hostname.replace(/\.$/, "");
  return host && /^([\w.-]{1,253}|\[[\da-f:]+\])$/.test(host) && port > 0 ? { host, port } : null;
}

/** The proxy that this machine's own environment names for the destination, or null to connect directly. */
export function upstreamProxy(env: NodeJS.ProcessEnv, { host, port }: Destination, isHttp: boolean): string | null {
  const proxy = isHttp ? env.http_proxy || env.HTTP_PROXY : env.https_proxy || env.HTTPS_PROXY;
  const exceptions = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  const isException = (entry: string): boolean =>
    entry === "*" || [host, `${host}:${port}`].some((name) => `.${name}`.endsWith(`.${entry.replace(/^\*?\./, "")}`));
  if (!proxy || /^(localhost|127\.[\d.]+|\[::1\])$/.test(host) || exceptions.some(isException)) return null;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}
