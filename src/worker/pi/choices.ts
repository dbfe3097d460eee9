/** The choices that a session offers. Autocomplete lists them, and jobs resolve typed names against them. */
import type { AgentSession, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Choice, CHOICE_LIMIT, filterChoices, resolveChoice } from "../../protocol/choices.ts";
import { clip, tail, toOneLine } from "../../protocol/text.ts";
import { addControlCommands } from "../extensions/controls.ts";
import type { FullChoice } from "../session/ipc.ts";
import { isSystemMessage, ownTextOf } from "../session/recorded-events.ts";

type Model = NonNullable<AgentSession["model"]>;

const SUGGESTIONS_SHOWN = 6;

export function createChoice(name: string, value: string): FullChoice {
  const fullName = toOneLine(name) || "(no words)";
  return { name: clip(fullName, CHOICE_LIMIT), fullName, value: tail(value, CHOICE_LIMIT) };
}

/** Returns the choice that `typed` names, or throws an error that suggests some. `noun` says what is being chosen. */
export function requireChoice<Each extends Choice>(all: readonly Each[], typed: string, noun: string): Each {
  const found = resolveChoice(all, typed);
  if (found) return found;
  const matches = filterChoices(all, typed);
  const suggestions = (matches.length > 0 ? matches : all)
    .slice(0, SUGGESTIONS_SHOWN)
    .map(({ name }) => name)
    .join(", ");
  throw new Error(
    `${matches.length > 0 ? "more than one" : "no"} ${noun} is called that. Pick one from the list${suggestions && `, such as: ${suggestions}`}.`,
  );
}

export async function modelChoices(session: AgentSession): Promise<(FullChoice & { readonly model: Model })[]> {
  const models = await session.modelRuntime.getAvailable();
  return models.map((model) => ({
    ...createChoice(`${model.name} (${model.provider})`, `${model.provider}/${model.id}`),
    model,
  }));
}

export function commandChoices(session: AgentSession): FullChoice[] {
  addControlCommands(session, null);
  const all = [
    ...session.extensionRunner
      .getRegisteredCommands()
      .map(({ invocationName: name, description }) => ({ name, description })),
    ...session.promptTemplates,
    ...session.resourceLoader
      .getSkills()
      .skills.map(({ name, description }) => ({ name: `skill:${name}`, description })),
  ];
  return all.map(({ name, description }) => createChoice(description ? `${name}: ${description}` : name, name));
}

/** The messages that people sent, newest first. */
export function messageChoices(branch: readonly SessionEntry[]): FullChoice[] {
  return branch.toReversed().flatMap((entry) => {
    if (entry.type !== "message" || entry.message.role !== "user" || isSystemMessage(entry)) return [];
    return createChoice(ownTextOf(entry.message), entry.id);
  });
}

/** For paths and branches, of which the end says more than the start. */
export function toChoices(names: readonly string[]): FullChoice[] {
  return names.map((name) =>
    createChoice(name.length > CHOICE_LIMIT ? `…${tail(name, CHOICE_LIMIT - 1)}` : name, name),
  );
}

/** What `/NAME …` invokes: an extension's command, a skill or template that expands to a prompt, or nothing. */
export function invocationKind(session: AgentSession, text: string): "command" | "prompt" | null {
  const [, name = ""] = /^\/([^ ]+)/.exec(text) ?? [];
  if (session.extensionRunner.getCommand(name)) return "command";
  return commandChoices(session).some(({ value }) => value === name) ? "prompt" : null;
}
