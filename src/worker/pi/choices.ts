/** What a session offers to choose from. Autocomplete lists these, and jobs look typed names up in them. */
import type { AgentSession, SessionEntry } from "@earendil-works/pi-coding-agent";
import { clipLine, tail } from "../../protocol/text.ts";
import { type Choice, CHOICE_LIMIT } from "../../protocol/choices.ts";

type Model = NonNullable<AgentSession["model"]>;

export function choice(name: string, value: string): Choice {
  return { name: clipLine(name, CHOICE_LIMIT) || "(no words)", value: tail(value, CHOICE_LIMIT) };
}

export async function modelChoices(session: AgentSession): Promise<(Choice & { readonly model: Model })[]> {
  const models = await session.modelRuntime.getAvailable();
  return models.map((model) => ({
    ...choice(`${model.name} (${model.provider})`, `${model.provider}/${model.id}`),
    model,
  }));
}

export function thinkingChoices(session: AgentSession): (Choice & { readonly level: AgentSession["thinkingLevel"] })[] {
  return session.getAvailableThinkingLevels().map((level) => ({ ...choice(level, level), level }));
}

export function commandChoices(session: AgentSession): Choice[] {
  const all = [
    ...session.extensionRunner
      .getRegisteredCommands()
      .map(({ invocationName: name, description }) => ({ name, description })),
    ...session.promptTemplates,
    ...session.resourceLoader
      .getSkills()
      .skills.map(({ name, description }) => ({ name: `skill:${name}`, description })),
  ];
  return all.map(({ name, description }) => choice(description ? `${name}: ${description}` : name, name));
}

/** The people's messages, newest first. */
export function messageChoices(branch: readonly SessionEntry[]): Choice[] {
  return branch.toReversed().flatMap((entry) => {
    if (entry.type !== "message" || entry.message.role !== "user") return [];
    const { content } = entry.message;
    return choice(
      typeof content === "string" ? content : content.map((part) => ("text" in part ? part.text : "")).join(" "),
      entry.id,
    );
  });
}
