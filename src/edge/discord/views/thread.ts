/**
 * Shows a Thread in Discord, and passes its hooks on to the features. Each part of the view renders what the Thread has
 * decided, and adds it to the outbox.
 */
import type { Caller } from "../../conversation/actions.ts";
import {
  type RespondingView,
  type ShellOwner,
  ThreadCore,
  type ThreadPorts,
  type ThreadShell,
} from "../../conversation/core.ts";
import type { QuoteForPi, ThreadHooks } from "../../conversation/hooks.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import {
  type FeatureExtras,
  type FeaturePorts,
  type FeatureThread,
  type FeatureThreadHooks,
  toFeatureThread,
} from "../feature.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { Outbox } from "../outbox/outbox.ts";
import type { NewPost } from "../outbox/post.ts";
import { FeatureRegistry } from "../registry.ts";
import { type InteractionResponse, messageResponse, responseSchema } from "../render/body.ts";
import { refusals } from "../render/problems.ts";
import { channelView, isForThread, ThreadRenames } from "./channel.ts";
import type { ViewContext } from "./context.ts";
import { dialogsView, DiscordOutput, progressView } from "./output.ts";
import { DiscordReceipts, isReceipt } from "./receipts.ts";
import { responseFor } from "./responses.ts";

interface DiscordThreadShell extends ThreadShell<InteractionResponse> {
  /** It may only be called in a step. */
  readonly featureThread: () => FeatureThread;
}

/** A Thread that is shown in Discord, and has these features. The Durable Object and the simulation both run this class. */
export class DiscordThread extends ThreadCore<InteractionResponse, DiscordThreadShell> {
  readonly #features: FeatureRegistry;

  constructor(ports: ThreadPorts & FeaturePorts, features: FeatureRegistry) {
    super(ports, (engine, owner) => createShell(features, ports, engine, owner));
    this.#features = features;
  }

  /** Runs the part of a feature's handler that `inThread` has declared. */
  runHandler(caller: Caller, interaction: Interaction): InteractionResponse {
    const action = this.#features.handlerFor(interaction)?.runInThread;
    if (!action) return messageResponse(refusals.unknownCommand);
    return this.perform(interaction.channelId, caller, ({ featureThread }) =>
      action(featureThread(), interaction, caller),
    );
  }
}

function createShell(
  features: FeatureRegistry,
  { discord, callHub }: FeaturePorts,
  engine: Engine,
  owner: ShellOwner,
): DiscordThreadShell {
  const outbox: Outbox = new Outbox(engine, discord, {
    noncePrefix: () => BigInt(owner.threadId()).toString(36),
    // Editing an interaction's response needs no permission, so those posts go on in a blocked thread.
    // A member can be added only to a thread that exists.
    isHeld: (post) =>
      post.to?.kind === "member"
        ? outbox.all().some(({ to }) => to?.kind === "new-thread")
        : owner.isBlocked() && post.reply === null && isForThread(context, post),
    isReceipt,
    // Reactions and new members have no place in the order of the posts, so neither has to wait for the other.
    laneOf: ({ to }) => (to?.kind === "reaction" || to?.kind === "member" ? "reactions " : ""),
    whereToExplain({ to }): Pick<NewPost, "to"> | null {
      if (to?.kind === "new-thread") return { to: { kind: "channel", id: to.channelId } };
      return to?.kind === "channel" ? { to } : null;
    },
    onShown: (post) => post.to?.kind === "new-thread" && owner.onCreated(),
    onFailed(post, failure): void {
      if (isForThread(context, post) || post.to?.kind === "new-thread") owner.onPostFailure(failure);
      else if (post.to?.kind === "reaction" && failure.kind === "forbidden") receipts.warnOfMissingPermission();
    },
  });
  const context: ViewContext = {
    get now(): number {
      return engine.now;
    },
    ledger: engine.ledger,
    outbox,
    features,
    get thread(): ViewContext["thread"] {
      return { kind: "channel", id: owner.threadId() };
    },
  };
  const receipts = new DiscordReceipts(context);
  const renames = new ThreadRenames(context, engine, discord);
  const output = new DiscordOutput(context);
  const view: RespondingView<InteractionResponse> = {
    receipts,
    progress: progressView(context),
    dialogs: dialogsView(context),
    output,
    channel: channelView(context, renames),
    responseSchema,
    respond: (result) => responseFor(outbox, receipts.shared, result),
    advance: () => Math.min(outbox.advance(), renames.advance()),
  };
  const extras: FeatureExtras = {
    engine,
    outbox,
    features,
    callHub,
    ending: output.ending,
    post: (body, mentionId) => output.post(body, mentionId),
    respond: (result) => view.respond(result),
  };
  let loaded: FeatureThread | undefined;
  const featureThread = (): FeatureThread => (loaded ??= toFeatureThread(owner.thread(), extras));
  return { view, featureThread, hooks: featureHooks(features, featureThread, output) };
}

/** Passes each hook on to the features that have it. `thread` is a function because the Thread is loaded after its hooks. */
export function featureHooks(
  features: FeatureRegistry,
  thread: () => FeatureThread,
  output: DiscordOutput,
): ThreadHooks {
  const all = features.all.flatMap(({ thread: hooks }) => hooks ?? []);
  const first = <Result>(call: (hooks: FeatureThreadHooks) => Result | null | undefined): Result | null => {
    for (const hooks of all) {
      const result = call(hooks) ?? null;
      if (result !== null) return result;
    }
    return null;
  };
  const warn = (cause: string): void => output.postNotice({ kind: "warning", cause });

  return {
    jobs: features.jobs,
    beforeStore: (message) => first((hooks) => hooks.beforeStore?.(thread(), message)),
    onStored: (message) => all.forEach((hooks) => hooks.onStored?.(thread(), message)),
    findAwaited: (message) => first((hooks) => hooks.findAwaited?.(thread(), message)),
    prepare: (message) => all.forEach((hooks) => hooks.prepare?.(thread(), message)),
    isReadOnly: (message) => all.some((hooks) => hooks.isReadOnly?.(thread(), message)),
    onSettled: (message, state) => all.forEach((hooks) => hooks.onSettled?.(thread(), message, state)),
    onReported: (...args) => all.forEach((hooks) => hooks.onReported?.(thread(), ...args)),
    onStalled: (...args) => all.forEach((hooks) => hooks.onStalled?.(thread(), ...args)),
    introduce: (notice) => all.some((hooks) => hooks.introduce?.(thread(), notice)),
    onStop: () => all.forEach((hooks) => hooks.onStop?.(thread())),
    onIdle: () => all.forEach((hooks) => hooks.onIdle?.(thread())),
    findAttentionState: () => first((hooks) => hooks.findAttentionState?.(thread())),
    advance: () => Math.min(...all.map((hooks) => hooks.advance?.(thread()) ?? NEVER)),
    findQuestion: (question) => features.findQuestion(question),
    notesForPi: (message) => features.describe(message).notesForPi,
    quoteForPi(quote): QuoteForPi | null {
      const kind = features.quotes.get(quote.kind);
      return kind
        ? { lead: kind.lead, fields: kind.fieldsOf?.(quote) ?? { author: quote.author, text: quote.text } }
        : null;
    },
    onEvent(event, at): void {
      if (!features.applyEvent(thread(), event, at)) warn("The worker sent an event that cannot be shown.");
    },
    onJobResult(message, job, unparsed): string | undefined {
      const parsed = features.parseResult(job, unparsed);
      if (!parsed) {
        output.discardJobFile();
        warn("The command was carried out, but the worker sent a result that cannot be shown.");
        return undefined;
      }
      const { renderer, result } = parsed;
      const status = renderer.status(result);
      output.postJobResult([renderer.post?.(result, features) ?? []].flat(), message, status);
      renderer.onResult?.(thread(), result, message);
      return status;
    },
  };
}
