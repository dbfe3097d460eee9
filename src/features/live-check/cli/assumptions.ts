/** What tiller assumes of the live services, and a record of which assumptions one run has confirmed. */
import { type CheckResult, failed, ok, skipped } from "../../../cli/doctor-checks.ts";
import { SetupError } from "../../../protocol/settings.ts";
import { describeError } from "../../../protocol/text.ts";

/** In the order in which they are tried and reported. */
export const ASSUMPTIONS = {
  edge: "The edge takes this machine's calls",
  channel: "The edge reaches Discord, and the bot sees the channel",
  lookups: "The bot can look up its servers, their roles and a member",
  dm: "The bot can open a DM with its owner",
  starter: "The bot can post in the channel",
  thread: "A thread can be created, and has the id of its first message",
  duplicate: "Creating that thread again is refused as a duplicate",
  post: "The bot can post in the thread",
  components: "A message keeps its button and its menu",
  nonce: "A post that is repeated with its nonce appears once",
  echo: "The Gateway sends the bot its own post, with the nonce",
  fetch: "A message can be fetched, and a missing one is reported as unknown",
  edit: "An edit replaces a message's text and components",
  react: "A reaction can be added and removed",
  reply: "A post can reply to a message",
  history: "The messages after a given one can be listed",
  upload: "A file can be uploaded",
  download: "This machine can download that file unchanged",
  rename: "The bot can rename its thread",
  task: "A task reaches pi on this machine, and the model answers it",
  answer: "The answer is posted in the thread",
  button: "A press reaches the edge, and Discord accepts a deferral after 2 s",
  late: "A deferred response can be edited and followed up",
  message: "A plain message reaches its thread over the Gateway",
  content: "The bot can read that message's text",
  cleanup: "The scratch thread can be cleaned up",
} as const;
export type Assumption = keyof typeof ASSUMPTIONS;

/** The message says what was seen instead, and the fix if one is known. */
export class NotConfirmed extends SetupError {}

export function confirm(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new NotConfirmed(otherwise);
}

export class Findings {
  readonly results: Partial<Record<Assumption, CheckResult>> = {};
  readonly #interruption: AbortSignal;

  constructor(interruption: AbortSignal) {
    this.#interruption = interruption;
  }

  /** The assumption is confirmed unless `attempt` throws. Returns its result, or null. After Ctrl-C, nothing is tried. */
  async check<T>(name: Assumption, attempt: () => Promise<T>): Promise<T | null> {
    if (this.#interruption.aborted) return null;
    try {
      const value = await attempt();
      this.results[name] = ok("");
      return value;
    } catch (error) {
      if (!this.#interruption.aborted) this.results[name] = failed(describeError(error));
      return null;
    }
  }

  skip(names: readonly Assumption[], why: string): void {
    for (const name of names) this.results[name] = skipped(why);
  }

  isConfirmed(name: Assumption): boolean {
    return this.results[name]?.status === "ok";
  }
}
