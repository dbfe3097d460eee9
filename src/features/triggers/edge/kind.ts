/** How a feature adds a kind of trigger. */
import * as v from "valibot";
import type { Person } from "../../../edge/conversation/message.ts";
import type { Env } from "../../../edge/discord/env.ts";
import type { Contributions, DiscordHubView } from "../../../edge/discord/feature.ts";
import type { MessageBody } from "../../../edge/discord/render/body.ts";
import { HubPart, type HubPartClass } from "../../../edge/hub/part.ts";
import { ContributionPoint } from "../../../protocol/contract.ts";
import type { Trigger, TriggerAction, TriggerChange, TriggerResult } from "./trigger.ts";

/** What the Hub asks of a kind. The kind's own part of the Hub implements it, and each method runs inside a step. */
export interface TriggerRules<T extends Trigger = Trigger> extends HubPart {
  /** Starts the active trigger's run, if one is due. */
  startIfDue(trigger: T): void;
  /** When a run of the active trigger is next due. */
  wakeTimeOf(trigger: T): number;
  /** Returns null to let the change go ahead in the usual way. */
  interceptChange(trigger: T, change: TriggerChange, person: Person): TriggerResult | null;
  /** A person confirms or resumes the trigger. Returns it as it is to be stored. */
  onActivated(trigger: T): T;
  onRemoved?(trigger: T): void;
  /** The lines, in Markdown, that end the trigger's entry in the list. The last ones are left out if there is no room. */
  notesOf(trigger: T): string[];
}

/** All text here is Markdown. */
export interface TriggerKind<T extends Trigger = Trigger> {
  /** It is also the name of the kind's command, and of that command's option for choosing one trigger. */
  readonly name: T["kind"];
  readonly schema: v.GenericSchema<unknown, T>;
  readonly rules: HubPartClass<TriggerRules<T>, DiscordHubView>;
  /** Only the bot's owner sees these triggers, and the responses about them are private. */
  readonly isOwnerOnly?: true;
  /** It will never be due again. */
  hasEnded?(trigger: T): boolean;
  /** Its runs must not start in a project that has neither a sandbox nor approvals. */
  needsGuard?(trigger: T): boolean;
  formatName(id: number): string;
  /** What makes it run. */
  describeSource(trigger: T): string;
  /** Its state in the list, while it is active and has no run. */
  describeActive(trigger: T): string;
  /** How many of its runs wait behind the current one. */
  countWaiting?(trigger: T): number;
  /** The subject and verb of what happens "until it ends", when a run does not end. */
  readonly whileHeldUp: string;
  /** The response to a change, or null for the usual one. */
  renderChange(trigger: T, action: TriggerAction, env: Env): Promise<MessageBody | null>;
}

export const triggerKinds = new ContributionPoint<TriggerKind>();

/** Returns undefined if no feature has that kind, as for a row that was stored by an edge with more features. */
export function findKind(features: Contributions, name: string | undefined): TriggerKind | undefined {
  return triggerKinds.valuesIn(features).find((kind) => kind.name === name);
}
