/**
 * How a feature declares its part of the edge, and what its code is given when it runs inside a Thread or the Hub.
 * CONTRIBUTING.md walks through an example.
 */
import type { APIApplicationCommandOption, RESTPostAPIApplicationCommandsJSONBody } from "discord-api-types/v10";
import { Hono } from "hono";
import type { Choice } from "../../protocol/choices.ts";
import type {
  Contract,
  Contribution,
  ContributionPoint,
  DataOf,
  HandlerTable,
  ResultOf,
} from "../../protocol/contract.ts";
import type { Position } from "../../protocol/events.ts";
import type { Caller } from "../conversation/actions.ts";
import type { QuestionRules, ThreadHooks } from "../conversation/hooks.ts";
import type { InboxMessage, MessageContent, Quote } from "../conversation/message.ts";
import type { ThreadContext } from "../conversation/thread.ts";
import type { ActionResult } from "../conversation/view.ts";
import type { OpeningsView } from "../hub/openings.ts";
import type { Ledger } from "../runtime/ledger.ts";
import { type HubContext, HubPart, type HubPartClass, type HubStub } from "../hub/part.ts";
import type { Callback } from "../runtime/calls.ts";
import { Engine } from "../runtime/engine.ts";
import type { DiscordClient } from "./api/requests.ts";
import type { Env, MachineEnv } from "./env.ts";
import type { Interaction } from "./interactions/interaction.ts";
import { Outbox } from "./outbox/outbox.ts";
import type { EndingPart, JobPost } from "./render/answer.ts";
import type { Button, InteractionResponse, MessageBody } from "./render/body.ts";
import type { ButtonLabels } from "./render/dialog.ts";

/**
 * What Discord is told if the response is not ready in time. `public` and `private` show "thinking…", and fix who will
 * see the response. `update` shows nothing, and suits a button. A complete response can be given instead.
 */
export type Deferral = "public" | "private" | "update" | InteractionResponse;

export type ThreadAction = (thread: FeatureThread, interaction: Interaction, caller: Caller) => InteractionResponse;

export interface InteractionHandler {
  readonly isOwnerOnly?: true;
  /** The form's text may be a credential, so no refusal quotes it. */
  readonly hasSecretText?: true;
  readonly deferral: Deferral | ((interaction: Interaction) => Deferral);
  run(interaction: Interaction, env: Env, features: Contributions): Promise<InteractionResponse>;
  /** The part of the handler that runs inside the Thread. Do not set it yourself: use `inThread`. */
  readonly runInThread?: ThreadAction;
}

export interface Command extends InteractionHandler {
  /** What is registered with Discord. */
  readonly definition: RESTPostAPIApplicationCommandsJSONBody;
  /** Features can add options to it here. */
  readonly moreOptions?: ContributionPoint<APIApplicationCommandOption>;
  /** Discord also submits values that were not among these choices, so `run` has to check every value. */
  autocomplete?(interaction: Interaction, env: Env): Promise<Choice[]>;
}

/** In a thread, the response is the message's receipt, which everyone sees. In a channel, it is a private link. */
export function messageDeferral({ inThread }: Interaction): Deferral {
  return inThread ? "public" : "private";
}

/** How a job's result is shown, and what else follows from it. */
export interface JobRenderer<Result> {
  /**
   * The last line of the job's receipt. It follows "✓", unless it starts with "✕ " or "⚠ ". Escape all text from the
   * result with `format.ts`.
   */
  status(result: Result): string;
  /** One or more messages to post in the thread as well. Only one of them can have the file. */
  post?(result: Result, features: Contributions): JobPost | JobPost[] | null;
  /** It runs after the posts were added, and before the job's message leaves the inbox. */
  onResult?(thread: FeatureThread, result: Result, message: InboxMessage): void;
}

/** How a question of a feature's contract is shown and answered. */
interface QuestionRenderer<Data> extends QuestionRules {
  /** In Markdown. Escape all text from `data` with `format.ts`. */
  text(data: Data): string;
  /** The labels that differ from a button's usual one. */
  readonly labels?: ButtonLabels;
}

/** A kind of text that a message can quote. */
export interface QuoteKind {
  /** The sentence with which pi is given the quote. It must say that the quote is not an order. */
  readonly lead: string;
  /** What pi is given of it. The default is its author and its text. */
  fieldsOf?(quote: Quote): object;
  /** What the receipt says that the message is about, in Markdown. The default is the quote's author. */
  formatSubject?(quote: Quote): string;
}

/** How a message that came through a feature, such as a voice message, is presented to people and to pi. */
export interface MessageDescription {
  /** Who sent it, in Markdown. */
  readonly sender: string;
  /** It follows the status in the receipt. */
  readonly note?: string | undefined;
  /** The receipt has them while the message waits. */
  readonly buttons?: readonly Button[];
  /** The paragraphs that pi gets after the message's text. */
  readonly notesForPi: readonly string[];
}

type HookName = Exclude<
  keyof ThreadHooks,
  "jobs" | "notesForPi" | "quoteForPi" | "findQuestion" | "onJobResult" | "onEvent"
>;

/** `ThreadHooks` describes each. Here they also take the Thread. */
export type FeatureThreadHooks = {
  readonly [Name in HookName]?: (
    thread: FeatureThread,
    ...args: Parameters<ThreadHooks[Name]>
  ) => ReturnType<ThreadHooks[Name]>;
};

type Handlers<Handler> = Readonly<Record<string, Handler>>;

/** The parts of a feature that its contract does not call for. */
interface FeatureParts {
  readonly commands?: readonly Command[];
  /** These three are keyed by the part of a `custom_id` before the colon. */
  readonly onButton?: Handlers<InteractionHandler>;
  readonly onMenu?: Handlers<InteractionHandler>;
  readonly onForm?: Handlers<InteractionHandler>;
  readonly thread?: FeatureThreadHooks;
  readonly hubParts?: readonly HubPartClass<HubPart, DiscordHubView>[];
  readonly routes?: Hono<MachineEnv>;
  readonly quotes?: Handlers<QuoteKind>;
  /** Returns null unless the message came through this feature. */
  describeMessage?(message: MessageContent, features: Contributions): MessageDescription | null;
  /** One plain line for each thing that people have set up in this storage, and must set up again on another edge. */
  listLeftBehind?(ledger: Ledger, features: Contributions): string[];
  readonly contributions?: readonly Contribution[];
}

type EventHandler<Data> = (thread: FeatureThread, data: Data, at: Position | null) => void;
type MachineEventHandler<Data> = (hub: FeatureHub, machineId: string, data: Data) => void;

type FeatureDefinition<C extends Contract, Buttons> = FeatureParts & {
  /** From `defineButtons`. Each needs a handler in `onButton`. */
  readonly buttons?: Buttons;
} & HandlerTable<"onButton", { readonly [Action in keyof Buttons]: InteractionHandler }> &
  HandlerTable<"jobs", { readonly [Name in keyof C["jobs"]]: JobRenderer<ResultOf<C["jobs"][Name]>> }> &
  HandlerTable<
    "questions",
    { readonly [Name in keyof C["questions"]]: QuestionRenderer<DataOf<C["questions"][Name]>> }
  > &
  HandlerTable<"events", { readonly [Name in keyof C["events"]]: EventHandler<DataOf<C["events"][Name]>> }> &
  HandlerTable<
    "machineEvents",
    { readonly [Name in keyof C["machineEvents"]]: MachineEventHandler<DataOf<C["machineEvents"][Name]>> }
  >;

/** A feature as the core sees it. Whatever is passed to a handler is first parsed with the contract's schema. */
export interface EdgeFeature<C extends Contract = Contract> extends FeatureParts {
  readonly contract: C;
  readonly jobs?: Handlers<JobRenderer<unknown>>;
  readonly questions?: Handlers<QuestionRenderer<unknown>>;
  readonly events?: Handlers<EventHandler<unknown>>;
  readonly machineEvents?: Handlers<MachineEventHandler<unknown>>;
}

/** A job, a question, an event or a button that has no handler is a type error. */
export function defineEdgeFeature<C extends Contract, Buttons extends object = object>(
  contract: C,
  definition: FeatureDefinition<C, NoInfer<Buttons>> & { readonly buttons?: Buttons },
): EdgeFeature<C> {
  return { ...definition, contract } as EdgeFeature<C>;
}

/** What the features of the edge contribute to each other: see `ContributionPoint`. */
export interface Contributions {
  readonly contributions: readonly Contribution[];
}

export interface FeaturePorts {
  readonly discord: DiscordClient;
  /** Calls a part of the Hub. Start it from a `RetryingCall`, so that it is repeated until it succeeds. */
  readonly callHub: <Part extends HubPart, Result>(
    part: Pick<HubPartClass<Part>, "id" | "prototype">,
    call: (part: HubStub<Part>) => Promise<Result>,
    done: Callback<Result>,
  ) => void;
}

export interface FeatureExtras extends Pick<FeaturePorts, "callHub"> {
  readonly engine: Engine;
  /** For a post that is edited later. */
  readonly outbox: Outbox;
  readonly features: Contributions;
  /** Adds lines and buttons to the answer with which the last turn ended. */
  readonly ending: { set(name: string, part: EndingPart | null): void };
  /** Posts in the thread. `mentionId` is a person who gets a push notification for it. */
  readonly post: (body: MessageBody, mentionId?: string | null) => void;
  /** Renders the result of `receiveMessage`, or of another decision of the core, as an interaction's response. */
  readonly respond: (result: ActionResult) => InteractionResponse;
}

export interface FeatureThread extends ThreadContext, FeatureExtras {
  /** Returns this Thread's one instance of a feature's state, which is created at its first use. */
  use<State extends object>(State: new (thread: FeatureThread) => State): State;
}

export function toFeatureThread(context: ThreadContext, extras: FeatureExtras): FeatureThread {
  const states = new Map<object, object>();
  const thread: FeatureThread = {
    ...context,
    ...extras,
    get now(): number {
      return context.now;
    },
    use<State extends object>(State: new (thread: FeatureThread) => State): State {
      if (!states.has(State)) states.set(State, new State(thread));
      return states.get(State) as State;
    },
  };
  return thread;
}

export interface DiscordHubView extends OpeningsView<InteractionResponse> {
  readonly discord: DiscordClient;
  readonly features: Contributions;
  /** Posts in that thread or channel, or else in a DM to the person whom `body` mentions. */
  postNotice(channelId: string, body: MessageBody): void;
}

export type FeatureHub = HubContext<DiscordHubView>;
