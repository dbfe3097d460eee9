/** The offer to start again in another project, and the private menu that it opens. */
import { ButtonStyle } from "discord-api-types/v10";
import { defineButtons, type MessageBody, privateMessage } from "../../../edge/discord/render/body.ts";
import { listButtons } from "../../../edge/discord/render/controls.ts";
import { escapeLine } from "../../../edge/discord/render/format.ts";
import { type Choice, CHOICE_LIMIT, CHOICES_LIMIT } from "../../../protocol/choices.ts";
import { clipLine } from "../../../protocol/text.ts";

export const buttons = defineButtons({
  "other-project": ["Start in another project", ButtonStyle.Secondary],
  "other-projects": ["Refresh", ButtonStyle.Secondary],
});

export function formatProject(name: string): string {
  return `**${escapeLine(name, 64)}**`;
}

/** `wanted` counts pages from 0. A page beyond the last stands for the last. */
export function renderProjectMenu(others: readonly Choice[], wanted: number): MessageBody {
  if (others.length === 0)
    return privateMessage("There is no other project that you can use. `/project add` adds one.");
  const pageCount = Math.ceil(others.length / CHOICES_LIMIT);
  const page = Math.min(wanted, pageCount - 1);
  const options = others
    .slice(page * CHOICES_LIMIT, (page + 1) * CHOICES_LIMIT)
    .map(({ name, value }) => ({ label: clipLine(name, CHOICE_LIMIT), value }));
  return {
    ...privateMessage(
      "Which project? This stops pi here, and sends the thread's first message to a new thread. Later messages are not sent again, and what pi has changed here stays.",
    ),
    menu: { action: "restart-in", target: "", placeholder: "Choose a project", options },
    ...(pageCount > 1 && { pageButtons: listButtons(page, pageCount, buttons["other-projects"], String) }),
  };
}
