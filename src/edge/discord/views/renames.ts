/**
 * Renames the Discord thread. Discord allows about two renames in ten minutes, so only the latest name is kept. The
 * calls bypass the outbox, where one that is slow or refused would hold up or fail the thread's posts.
 */
import * as v from "valibot";
import { clipLine } from "../../../protocol/text.ts";
import { recordCell } from "../../conversation/state/record.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import type { Cell } from "../../runtime/ledger.ts";
import { RetryingCall } from "../../runtime/retrying-call.ts";
import type { DiscordClient, DiscordResult } from "../api/requests.ts";
import { quietMessage } from "../render/body.ts";
import { escapeLine } from "../render/format.ts";
import type { ViewContext } from "./context.ts";

const NAME_LIMIT = 100;

const schema = v.object({
  /** The latest name that was asked for. It is pending until Discord has accepted or refused it. */
  rename: v.nullish(v.object({ name: v.string(), isPending: v.boolean() }), null),
  renamePausedUntil: v.optional(v.number(), 0),
  hasWarnedOfRenames: v.optional(v.boolean(), false),
});

export class ThreadRenames {
  readonly #context: ViewContext;
  readonly #discord: DiscordClient;
  readonly #state: Cell<v.InferOutput<typeof schema>>;
  readonly #call: RetryingCall;

  constructor(context: ViewContext, engine: Engine, discord: DiscordClient) {
    this.#context = context;
    this.#discord = discord;
    this.#state = recordCell(context.ledger, schema);
    this.#call = new RetryingCall(engine);
  }

  /** A repeat of the latest name does nothing, so that it cannot undo a person's own rename. */
  request(fullName: string): void {
    const name = clipLine(fullName, NAME_LIMIT).toWellFormed();
    if (name !== "" && name !== this.#state.value.rename?.name)
      this.#state.update({ rename: { name, isPending: true } });
  }

  /** Starts the call if it is due. Returns the next wake-up time. */
  advance(): number {
    const { rename, renamePausedUntil } = this.#state.value;
    if (!rename?.isPending) return NEVER;
    if (this.#context.now < renamePausedUntil) return renamePausedUntil;
    const request = { kind: "rename-thread", channelId: this.#context.thread.id, name: rename.name } as const;
    return this.#call.run<DiscordResult>(
      (done) => this.#discord.call(request, (result) => done(result.kind === "unsure" ? null : result)),
      (result) => this.#onResult(rename.name, result),
    );
  }

  #onResult(name: string, result: DiscordResult): void {
    const { now, outbox, thread } = this.#context;
    if ("pauseMs" in result) this.#state.update({ renamePausedUntil: now + result.pauseMs });
    if (result.kind === "limited") return;
    if (name === this.#state.value.rename?.name) this.#state.update({ rename: { name, isPending: false } });
    if (result.kind !== "refused" || result.status !== 403 || this.#state.value.hasWarnedOfRenames) return;
    this.#state.update({ hasWarnedOfRenames: true });
    const text = `-# The bot may not rename this thread to “${escapeLine(name, 200)}”. Give it "Manage Threads".`;
    outbox.add({ to: thread, body: quietMessage(text) });
  }
}
