/** Looks up what the edge's features have declared. The entry points build it from the list in features/edge.ts. */
import * as v from "valibot";
import {
  type Contract,
  type Contribution,
  isSideTask,
  type Job,
  type JobTable,
  mergeTables,
  type Payload,
} from "../../protocol/contract.ts";
import type { Question } from "../../protocol/dialogs.ts";
import type { Position } from "../../protocol/events.ts";
import type { MessageContent, Quote } from "../conversation/message.ts";
import { coreFeature } from "./commands.ts";
import type {
  Command,
  Contributions,
  EdgeFeature,
  FeatureHub,
  FeatureThread,
  InteractionHandler,
  JobRenderer,
  MessageDescription,
  QuoteKind,
} from "./feature.ts";
import type { Interaction } from "./interactions/interaction.ts";
import type { FeatureQuestion, ShownQuestion } from "./render/dialog.ts";
import { escapeLine, formatPerson } from "./render/format.ts";
import type { ReceiptDetails } from "./render/receipt.ts";

/** Nobody can allow what they cannot read, so its only button declines. */
const UNKNOWN_QUESTION: FeatureQuestion = {
  kind: "feature",
  text: "The worker asked a question that cannot be shown.",
  buttons: ["cancel"],
  replies: {},
};

export class FeatureRegistry implements Contributions {
  /** The core's own commands and buttons are declared like a feature's, and are among these. */
  readonly all: readonly EdgeFeature[];
  readonly contributions: readonly Contribution[];
  readonly commands: ReadonlyMap<string, Command>;
  readonly jobs: JobTable;
  readonly quotes: ReadonlyMap<string, QuoteKind>;
  readonly #components: ReadonlyMap<string, InteractionHandler>;
  readonly #forms: ReadonlyMap<string, InteractionHandler>;
  readonly #owners: Readonly<
    Record<"jobs" | "questions" | "events" | "machineEvents", ReadonlyMap<string, EdgeFeature>>
  >;

  constructor(features: Readonly<Record<string, EdgeFeature>>) {
    const all = (this.all = [coreFeature, ...Object.values(features)]);
    const ownersOf = (table: keyof Contract): ReadonlyMap<string, EdgeFeature> =>
      mergeTables(all.flatMap((feature) => Object.keys(feature.contract[table]).map((name) => ({ [name]: feature }))));
    this.contributions = all.flatMap(({ contributions = [] }) => contributions);
    this.commands = mergeTables(
      all.flatMap(({ commands = [] }) => commands.map((each) => ({ [each.definition.name]: each }))),
    );
    this.jobs = mergeTables(all.map(({ contract }) => contract.jobs));
    this.quotes = mergeTables(all.map(({ quotes }) => quotes));
    this.#components = mergeTables(all.flatMap(({ onButton, onMenu }) => [onButton, onMenu]));
    this.#forms = mergeTables(all.map(({ onForm }) => onForm));
    this.#owners = {
      jobs: ownersOf("jobs"),
      questions: ownersOf("questions"),
      events: ownersOf("events"),
      machineEvents: ownersOf("machineEvents"),
    };
  }

  /** What is registered with Discord, in the order of the names. */
  get commandDefinitions(): Command["definition"][] {
    const withOptions = ({ definition, moreOptions }: Command): Command["definition"] =>
      moreOptions && "options" in definition
        ? { ...definition, options: [...(definition.options ?? []), ...moreOptions.valuesIn(this)] }
        : definition;
    return [...this.commands.values()].map(withOptions).sort((a, b) => a.name.localeCompare(b.name));
  }

  handlerFor({ kind, name }: Pick<Interaction, "kind" | "name">): InteractionHandler | undefined {
    return (kind === "button" ? this.#components : kind === "modal" ? this.#forms : this.commands).get(name);
  }

  /** Returns null if no feature has that job, or `result` is not one of its results. */
  parseResult({ kind }: Job, result: unknown): { renderer: JobRenderer<unknown>; result: unknown } | null {
    const feature = this.#owners.jobs.get(kind);
    const renderer = feature?.jobs?.[kind];
    const parsed = v.safeParse(feature?.contract.jobs[kind]?.result ?? v.never(), result);
    return renderer && parsed.success ? { renderer, result: parsed.output } : null;
  }

  findQuestion({ name, data }: Payload): FeatureQuestion {
    const feature = this.#owners.questions.get(name);
    const renderer = feature?.questions?.[name];
    const parsed = v.safeParse(feature?.contract.questions[name]?.schema ?? v.never(), data);
    return renderer && parsed.success
      ? { ...renderer, kind: "feature", text: renderer.text(parsed.output) }
      : UNKNOWN_QUESTION;
  }

  /** Copies a dialog or a suggested answer, with its question in the form that the renderers take. */
  withShownQuestion<Owner extends { readonly question: Question }>(
    owner: Owner,
  ): Omit<Owner, "question"> & { readonly question: ShownQuestion } {
    const question: Question = owner.question;
    return { ...owner, question: question.kind === "feature" ? this.findQuestion(question) : question };
  }

  /** Returns false if no feature has that event, or its data is not valid. */
  applyEvent(thread: FeatureThread, { name, data }: Payload, at: Position | null): boolean {
    const feature = this.#owners.events.get(name);
    const parsed = v.safeParse(feature?.contract.events[name]?.schema ?? v.never(), data);
    if (parsed.success) feature?.events?.[name]?.(thread, parsed.output, at);
    return parsed.success;
  }

  /** Like `applyEvent`, for the Hub. */
  applyMachineEvent(hub: FeatureHub, machineId: string, { name, data }: Payload): boolean {
    const feature = this.#owners.machineEvents.get(name);
    const parsed = v.safeParse(feature?.contract.machineEvents[name]?.schema ?? v.never(), data);
    if (parsed.success) feature?.machineEvents?.[name]?.(hub, machineId, parsed.output);
    return parsed.success;
  }

  describe(message: MessageContent): MessageDescription {
    for (const feature of this.all) {
      const description = feature.describeMessage?.(message, this);
      if (description) return description;
    }
    return { sender: formatPerson(message.author), notesForPi: [] };
  }

  receiptDetailsOf(message: MessageContent): ReceiptDetails {
    const { sender, note, buttons = [] } = this.describe(message);
    const subject = message.quote && this.#formatSubject(message.quote);
    return {
      sender,
      subject: subject ? `, about ${subject}` : "",
      note,
      buttons,
      isSideTask: isSideTask(this.jobs, message.job),
    };
  }

  #formatSubject(quote: Quote): string {
    const { kind, author, text } = quote;
    if (kind === "reply") return "";
    if (kind === "picked") return `“${escapeLine(text, 100)}” from ${escapeLine(author, 64)}`;
    return this.quotes.get(kind)?.formatSubject?.(quote) ?? escapeLine(author, 100);
  }
}
