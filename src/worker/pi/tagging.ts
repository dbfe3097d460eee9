/**
 * Puts our id on pi's own user message, so that the session's file says what was read. A user message has no id,
 * and its text will not do: texts repeat, and handlers rewrite them.
 *
 * This file leans on pi's order of calls, and test/pi/contract.test.ts pins that. A call carries its
 * id through `session.prompt` in async-local storage, to the place where pi hands the finished message to its agent.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import type { AgentSession, InlineExtension, LoadExtensionsResult } from "@earendil-works/pi-coding-agent";
import type { PromptOptions } from "../../protocol/steering.ts";
import { describeError } from "../../protocol/text.ts";
import type { PiSignal } from "../port.ts";

type AgentMessage = AgentSession["messages"][number];

const ID_FIELD = "tillerId";
const FIRST = "tiller-first";

interface Call {
  readonly id: string;
  stage: "input" | "past-input" | "cancelled";
}

const calls = new AsyncLocalStorage<Call | undefined>();

export function idOf(message: AgentMessage): string | undefined {
  const id: unknown = Reflect.get(message, ID_FIELD);
  return typeof id === "string" ? id : undefined;
}

export class Tagger {
  readonly #signal: (signal: PiSignal) => void;
  readonly #onFlagFell: (aborted: boolean) => void;
  readonly #ids = new WeakMap<AgentMessage, string>();
  #latest: Call | null = null;
  #prompt: AgentSession["prompt"] | null = null;

  constructor(signal: (signal: PiSignal) => void, onFlagFell: (aborted: boolean) => void) {
    this.#signal = signal;
    this.#onFlagFell = onFlagFell;
  }

  /** pi raises no event when its flag rises or falls, but calls the first handler of these two events at once. */
  readonly #first: InlineExtension = {
    name: FIRST,
    factory: (pi) => {
      pi.on("before_agent_start", () => {
        const call = calls.getStore();
        this.#signal(call ? { kind: "taken", id: call.id, how: "started" } : { kind: "changed" });
      });
      pi.on("agent_settled", ({ aborted }) => this.#onFlagFell(aborted));
    },
  };

  /** pi cannot abort a call that is among its `input` handlers, but the last of them can swallow it. */
  readonly #last: InlineExtension = {
    name: "tiller-last",
    factory: (pi) => {
      pi.on("input", () => {
        const call = calls.getStore();
        if (call?.stage === "cancelled") return { action: "handled" };
        if (call) call.stage = "past-input";
        return { action: "continue" };
      });
    },
  };

  /** For the resource loader. Inline extensions load after the user's, so one is moved to the front. */
  readonly loaderOptions = {
    extensionFactories: [this.#first, this.#last],
    extensionsOverride: (loaded: LoadExtensionsResult): LoadExtensionsResult => {
      const rank = ({ path }: { path: string }): number => (path === `<inline:${FIRST}>` ? 0 : 1);
      return { ...loaded, extensions: loaded.extensions.toSorted((a, b) => rank(a) - rank(b)) };
    },
  };

  install(session: AgentSession): void {
    const { agent } = session;
    const prompt = (this.#prompt = session.prompt.bind(session));
    const sendCustomMessage = session.sendCustomMessage.bind(session);
    const agentPrompt = agent.prompt.bind(agent) as (messages: AgentMessage[]) => Promise<void>;
    const steer = agent.steer.bind(agent);

    // What an extension sends from inside one of our calls is not our message.
    const foreign = (send: () => Promise<void>): Promise<void> =>
      calls.run(undefined, send).finally(() => this.#signal({ kind: "changed" }));
    session.prompt = (...args) => foreign(() => prompt(...args));
    session.sendCustomMessage = (...args) => foreign(() => sendCustomMessage(...args));

    agent.prompt = ((messages: AgentMessage[]) => {
      const call = calls.getStore();
      const message = messages.find(({ role }) => role === "user");
      if (call && message) this.#ids.set(message, call.id);
      return calls.run(undefined, () => agentPrompt(messages));
    }) as typeof agent.prompt;

    agent.steer = (message) => {
      steer(message);
      const call = calls.getStore();
      if (!call || message.role !== "user") return;
      this.#ids.set(message, call.id);
      this.#signal({ kind: "taken", id: call.id, how: "queued" });
    };

    // Handlers may replace a message's fields before this listener, and pi writes its line right after it.
    session.subscribe((event) => {
      const id = event.type === "message_end" && this.#ids.get(event.message);
      if (id) Reflect.set(event.message, ID_FIELD, id);
    });
  }

  prompt(id: string, text: string, options: PromptOptions | undefined, expandPromptTemplates: boolean): void {
    const call: Call = (this.#latest = { id, stage: "input" });
    const report = (signal: PiSignal): void => this.#signal(call.stage === "cancelled" ? { kind: "changed" } : signal);
    const preflightResult = (result: string): void => {
      if (result === "handled") report({ kind: "handled", id });
    };
    calls
      .run(call, () => this.#prompt?.(text, { ...options, source: "rpc", expandPromptTemplates, preflightResult }))
      ?.then(
        () => report({ kind: "changed" }),
        (error: unknown) => report({ kind: "rejected", id, cause: describeError(error) }),
      );
  }

  /** pi can only empty its queues whole, so what extensions had in them is put back. */
  takeBack(session: AgentSession): string[] {
    const { agent } = session;
    const steers = agent.peekQueuedMessages();
    const ours = steers.flatMap((message) => this.#ids.get(message) ?? []);
    if (ours.length === 0) return [];
    const { followUpMode } = agent;
    agent.clearSteeringQueue();
    agent.followUpMode = "all";
    const followUps = agent.peekQueuedMessages();
    agent.followUpMode = followUpMode;
    session.clearQueue();
    calls.run(undefined, () => {
      for (const message of steers) if (!this.#ids.has(message)) agent.steer(message);
      for (const message of followUps) agent.followUp(message);
    });
    return ours;
  }

  cancel(id: string): boolean {
    const call = this.#latest;
    if (call?.id !== id || call.stage !== "input") return false;
    call.stage = "cancelled";
    return true;
  }
}
