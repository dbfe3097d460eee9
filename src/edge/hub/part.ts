/** The Hub is a set of parts, the core's and the features'. Each declares its methods once, in its class. */
import type { HubFrame } from "../../protocol/frames.ts";
import { ThreadCore } from "../conversation/core.ts";
import type { MessageContent } from "../conversation/message.ts";
import type { Target } from "../conversation/placement.ts";
import type { OutcomeReport } from "../conversation/state/tracked.ts";
import type { Callback, Stub } from "../runtime/calls.ts";
import { Engine, NEVER, type Platform } from "../runtime/engine.ts";

/** The world outside the Hub. */
export interface HubPorts extends Platform {
  isConnected(machineId: string): boolean;
  sendFrame(machineId: string, frame: HubFrame): void;
  closeSocket(machineId: string, code: number): void;
  /** Calls a Thread. Start it from a `RetryingCall`, so that it is repeated until it succeeds. */
  callThread<Result>(
    threadId: string,
    call: (thread: ThreadCalls) => Result | Promise<Result>,
    done: Callback<Result>,
  ): void;
}

type ThreadMethod =
  "receiveMessage" | "receiveTracked" | "refreshIndex" | "machineRevoked" | "machineChanged" | "receiveEvent";

/** The simulation returns results at once, and a real Thread with a promise. */
type ThreadCalls = {
  readonly [Name in ThreadMethod]: (
    ...args: Parameters<ThreadCore<unknown>[Name]>
  ) => ReturnType<ThreadCore<unknown>[Name]> | Promise<ReturnType<ThreadCore<unknown>[Name]>>;
};

export interface HubContext<View = unknown> {
  readonly engine: Engine;
  readonly ports: HubPorts;
  readonly view: View;
  /** Every part. The features' come first. */
  readonly parts: readonly HubPart[];
  use<Part extends HubPart>(part: HubPartClass<Part, View>): Part;
}

export interface HubPartClass<Part extends HubPart, View = unknown> {
  /** It names the part in calls from other objects. */
  readonly id: string;
  readonly prototype: Part;
  new (hub: HubContext<View>): Part;
}

/**
 * Other objects can call a part's public methods through `callHub`, so each must be safe to repeat. The methods here
 * are hooks, which a part overrides if it needs them. They run inside a step.
 */
export abstract class HubPart {
  /** Starts the work that is due, at the end of every step. Returns the next wake-up time. */
  advance(): number {
    return NEVER;
  }

  onMachineConnected(_machineId: string): void {}

  /** The thread for this message exists, and is about to be given the message. */
  onOpened(_firstMessage: MessageContent, _threadId: string): void {}

  /** The work for a message that has a `trigger` has ended. The same report can come again. */
  onOutcome(_report: OutcomeReport): void {}

  onThreadDeleted(_threadId: string): void {}

  /** The thread now belongs to another machine. */
  onThreadMoved(_threadId: string, _target: Target): void {}
}

export type HubStub<Part> = Omit<Stub<Part>, keyof HubPart | "fetch">;

export function hubStub<Part>(call: (method: string, args: readonly unknown[]) => unknown): HubStub<Part> {
  return new Proxy({} as HubStub<Part>, {
    get:
      (_, method: string) =>
      (...args: unknown[]) =>
        call(method, args),
  });
}
