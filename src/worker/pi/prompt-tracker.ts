/**
 * Follows each of the driver's prompts through pi, and puts the message's id on the user message that pi builds from
 * it, so that the session file says which messages were read. pi's user messages have no id of their own, and their
 * text cannot identify them: texts repeat, and extensions rewrite them.
 *
 * The id travels in async-local storage from `session.prompt` to the call in which pi passes the finished message to
 * its agent. That depends on the order of pi's internal calls, which test/pi/contract.test.ts checks.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import type { AgentSession, InlineExtension, LoadExtensionsResult } from "@earendil-works/pi-coding-agent";
import type { PromptOptions } from "../../protocol/steering.ts";
import { describeError } from "../../protocol/text.ts";
import type { PiListener, PiSignal } from "../session/pi-adapter.ts";
import { describeRejection } from "../session/endings.ts";
import { ID_FIELD, OWN_TEXT_FIELD, STEER_FIELD, textOf } from "../session/recorded-events.ts";

type AgentMessage = AgentSession["messages"][number];

const FIRST_EXTENSION = "tiller-first";

interface PromptCall {
  readonly id: string;
  stage: "input" | "past-input" | "cancelled" | "withdrawn";
  isSteer?: true;
  ownText?: string;
}

const calls = new AsyncLocalStorage<PromptCall | undefined>();

export class PromptTracker {
  readonly #signal: PiListener;
  readonly #onRunEnded: (aborted: boolean) => void;
  readonly #callsByMessage = new WeakMap<object, PromptCall>();
  /** The latest call for each message that is not in the session file yet. */
  readonly #unrecorded = new Map<string, PromptCall>();
  /** Since the model's last reply, a message was withdrawn, and there is or is not something new to respond to. */
  #turn = { hasWithdrawn: false, hasInput: false };
  #latestCall: PromptCall | null = null;
  #prompt: AgentSession["prompt"] | null = null;

  constructor(signal: PiListener, onRunEnded: (aborted: boolean) => void) {
    this.#signal = signal;
    this.#onRunEnded = onRunEnded;
  }

  /**
   * pi emits no event when `session.isStreaming` changes. But it calls the first handler of these two events right
   * after the change, so this extension must come before all others.
   */
  readonly #first: InlineExtension = {
    name: FIRST_EXTENSION,
    factory: (pi) => {
      pi.on("before_agent_start", () => {
        const call = calls.getStore();
        this.#signal(call ? { kind: "taken", id: call.id, how: "started" } : { kind: "changed" });
      });
      pi.on("context", (_event, context) => {
        if (this.#turn.hasWithdrawn && !this.#turn.hasInput) context.abort();
      });
      pi.on("agent_settled", ({ aborted }) => {
        this.#turn = { hasWithdrawn: false, hasInput: false };
        this.#onRunEnded(aborted);
      });
    },
  };

  /** pi ignores an abort while `input` handlers are running, so this last handler drops a cancelled prompt. */
  readonly #last: InlineExtension = {
    name: "tiller-last",
    factory: (pi) => {
      pi.on("input", () => {
        const call = calls.getStore();
        if (call?.stage === "cancelled") return { action: "handled" };
        if (call) call.stage = "past-input";
        return { action: "continue" };
      });
      // pi appends the message to the session file right after these handlers, which can be long after it took the message.
      pi.on("message_end", async ({ message }, { signal }) => {
        if (message.role === "user" && this.#unrecorded.size > 0) await this.#awaitDriver(signal);
      });
    },
  };

  /**
   * Options for pi's resource loader. It loads inline extensions after the user's, so `#first` is moved to the front.
   */
  readonly loaderOptions = {
    extensionFactories: [this.#first, this.#last],
    extensionsOverride: (loaded: LoadExtensionsResult): LoadExtensionsResult => {
      const rank = ({ path }: { path: string }): number => (path === `<inline:${FIRST_EXTENSION}>` ? 0 : 1);
      return { ...loaded, extensions: loaded.extensions.toSorted((a, b) => rank(a) - rank(b)) };
    },
  };

  install(session: AgentSession): void {
    const { agent } = session;
    const prompt = (this.#prompt = session.prompt.bind(session));
    const sendCustomMessage = session.sendCustomMessage.bind(session);
    const agentPrompt = agent.prompt.bind(agent) as (messages: AgentMessage[]) => Promise<void>;
    const steer = agent.steer.bind(agent);

    // An extension may send a message of its own while it handles the driver's prompt. That one must not get the id.
    const withoutId = (send: () => Promise<void>): Promise<void> =>
      calls.run(undefined, send).finally(() => this.#signal({ kind: "changed" }));
    session.prompt = (...args) => withoutId(() => prompt(...args));
    session.sendCustomMessage = (...args) => withoutId(() => sendCustomMessage(...args));

    agent.prompt = ((messages: AgentMessage[]) => {
      const call = calls.getStore();
      const message = messages.find(({ role }) => role === "user");
      if (call && message) this.#callsByMessage.set(message, call);
      return calls.run(undefined, () => agentPrompt(messages));
    }) as typeof agent.prompt;

    agent.steer = (message) => {
      steer(message);
      const call = calls.getStore();
      if (!call || message.role !== "user") return;
      this.#callsByMessage.set(message, call);
      call.isSteer = true;
      this.#signal({ kind: "taken", id: call.id, how: "queued" });
    };

    // pi builds each request from the session's entries, so the model never sees a message that is not appended.
    const { sessionManager } = session;
    const append = sessionManager.appendMessage.bind(sessionManager);
    sessionManager.appendMessage = (message) => {
      const call = this.#callsByMessage.get(message);
      if (call?.stage === "withdrawn") {
        this.#turn.hasWithdrawn = true;
        return "";
      }
      if (message.role === "assistant") this.#turn = { hasWithdrawn: false, hasInput: false };
      if (message.role === "user" || message.role === "toolResult") this.#turn.hasInput = true;
      if (call) this.#unrecorded.delete(call.id);
      return append(message);
    };
    // The id is set this late because extensions may replace the message's fields until then. pi appends the message
    // to the session file right after this listener.
    session.subscribe((event) => {
      const call = event.type === "message_end" && this.#callsByMessage.get(event.message);
      if (call) Reflect.set(event.message, ID_FIELD, call.id);
      if (call && call.isSteer) Reflect.set(event.message, STEER_FIELD, true);
      if (call && event.message.role === "user" && ![undefined, textOf(event.message)].includes(call.ownText))
        Reflect.set(event.message, OWN_TEXT_FIELD, call.ownText);
    });
  }

  /** pi gets the prompt once each of the `preparations` has ended in turn, unless it was cancelled meanwhile. A `text` that is a function is called then. */
  prompt(
    id: string,
    text: string | (() => string),
    options: PromptOptions | undefined,
    expandPromptTemplates: boolean,
    preparations: readonly (() => Promise<void> | undefined)[] = [],
  ): void {
    const call: PromptCall = (this.#latestCall = { id, stage: "input" });
    this.#unrecorded.set(id, call);
    const isDropped = (): boolean => call.stage === "cancelled" || call.stage === "withdrawn";
    const report = (signal: PiSignal): void => this.#signal(isDropped() ? { kind: "changed" } : signal);
    const preflightResult = (result: string): void => {
      if (result === "handled") report({ kind: "handled", id });
    };
    const send = async (): Promise<void> => {
      for (const prepare of [...preparations, () => this.#awaitDriver()]) {
        // With nothing to wait for, pi gets the prompt in the same tick in which the driver has read its busy flag.
        const preparation = isDropped() ? undefined : prepare();
        if (preparation) await preparation;
      }
      if (!isDropped())
        await this.#prompt?.(typeof text === "string" ? text : text(), {
          ...options,
          source: "rpc",
          expandPromptTemplates,
          preflightResult,
        });
    };
    calls.run(call, send).then(
      () => report({ kind: "changed" }),
      (error: unknown) => report({ kind: "rejected", id, cause: describeRejection(describeError(error)) }),
    );
  }

  /** `text` is the part of that prompt which its author wrote. */
  setOwnText(id: string, text: string): void {
    const call = this.#unrecorded.get(id);
    if (call) call.ownText = text.trim();
  }

  /** Lets the driver withdraw a message before pi acts on it. Returns undefined if the driver has no need to wait. */
  #awaitDriver(abort?: AbortSignal): Promise<void> | undefined {
    const { promise, resolve } = Promise.withResolvers<void>();
    let mayProceed = abort?.aborted === true;
    const proceed = (): void => {
      mayProceed = true;
      abort?.removeEventListener("abort", proceed);
      resolve();
    };
    abort?.addEventListener("abort", proceed);
    this.#signal({ kind: "reading", proceed });
    return mayProceed ? undefined : promise;
  }

  withdraw(id: string): void {
    const call = this.#unrecorded.get(id);
    if (call) call.stage = "withdrawn";
    this.#unrecorded.delete(id);
  }

  /** pi can only clear its queues completely, so the messages that extensions had queued are put back afterwards. */
  recallQueued(session: AgentSession): string[] {
    const { agent } = session;
    const steers = agent.peekQueuedMessages();
    const ids = steers.flatMap((message) => this.#callsByMessage.get(message)?.id ?? []);
    if (ids.length === 0) return [];
    const { followUpMode } = agent;
    agent.clearSteeringQueue();
    agent.followUpMode = "all";
    const followUps = agent.peekQueuedMessages();
    agent.followUpMode = followUpMode;
    session.clearQueue();
    calls.run(undefined, () => {
      for (const message of steers) if (!this.#callsByMessage.has(message)) agent.steer(message);
      for (const message of followUps) agent.followUp(message);
    });
    return ids;
  }

  cancel(id: string): boolean {
    const call = this.#latestCall;
    if (call?.id !== id || call.stage !== "input") return false;
    call.stage = "cancelled";
    return true;
  }
}
