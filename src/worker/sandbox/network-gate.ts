/** Decides which hosts a sandbox may connect to, and asks the owner about new ones. */
import { lookup } from "node:dns/promises";
import { networkInterfaces } from "node:os";
import { type Destination, matchesHost, patternFor } from "../../host/sandbox-hosts.ts";
import type { Decision } from "../../protocol/dialogs.ts";
import { isPrivateAddress, toDestination, upstreamProxy } from "./addresses.ts";
import type { Grants } from "./grants.ts";

/** A command that tries many hosts must not flood the thread. */
const OPEN_QUESTIONS_LIMIT = 3;
const NOTES_KEPT = 10;

/** Resolves to null if nobody answered. */
export type AskAboutHost = (host: string) => Promise<Decision | null>;

export type Route =
  | { readonly kind: "blocked"; readonly reason: string }
  | { readonly kind: "upstream"; readonly proxy: string }
  /** The connection must go to these addresses, because a second look-up could give others. */
  | { readonly kind: "direct"; readonly addresses: readonly string[] };

export class NetworkGate {
  readonly #configured: readonly string[];
  readonly #grants: Grants;
  readonly #ask: AskAboutHost;
  /** By pattern, the answers that hold for the current run. A null allows the host; a string says why it is blocked. */
  readonly #answers = new Map<string, string | null>();
  readonly #questions = new Map<string, Promise<string | null>>();
  /** The hosts that commands have connected to, as patterns. */
  readonly contacted = new Set<string>();
  readonly #notes = new Set<string>();

  constructor(configured: readonly string[], grants: Grants, ask: AskAboutHost) {
    this.#configured = configured;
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
    return [...this.#configured, ...this.#grants.list("host"), ...once];
  }

  /** What the model should be told about the connections since the last call. */
  takeNotes(): string[] {
    const notes = [...this.#notes];
    this.#notes.clear();
    return notes;
  }

  /** A name is looked up only once it is allowed, because a look-up can itself carry data out. */
  async route(destination: Destination, isHttp: boolean): Promise<Route> {
    const refusal = await this.#refusalFor(destination, this.#configured);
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
    const named = this.#configured.filter((pattern) => !pattern.startsWith("*"));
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
