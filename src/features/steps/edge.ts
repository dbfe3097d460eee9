/** The Steps button. Only the person who presses it sees the list, so that the thread stays short. */
import { ButtonStyle } from "discord-api-types/v10";
import { defineEdgeFeature, type InteractionHandler } from "../../edge/discord/feature.ts";
import { queryMachine } from "../../edge/discord/interactions/send.ts";
import {
  CONTENT_LIMIT,
  defineButtons,
  type MessageBody,
  messageResponse,
  privateMessage,
} from "../../edge/discord/render/body.ts";
import { listButtons } from "../../edge/discord/render/controls.ts";
import { blockQuote, codeBlock, escapeLine, inlineCode, pluralize } from "../../edge/discord/render/format.ts";
import { runEndButtons } from "../../edge/discord/render/progress.ts";
import { clip } from "../../protocol/text.ts";
import { contract, type Item, type PageAddress, queries, type StepsPage } from "./contract.ts";

const buttons = defineButtons({
  steps: ["Steps", ButtonStyle.Secondary],
  "steps-page": ["Refresh", ButtonStyle.Secondary],
});

const MARK = { done: "✓", failed: "✕", unfinished: "▸" } as const;

function renderItem(item: Item): string {
  if (item.kind === "remark") return blockQuote(item.text, 1_300);
  const { tool, subject, state, output } = item;
  const line = [MARK[state], escapeLine(tool, 40), subject.trim() && inlineCode(subject, 620)]
    .filter(Boolean)
    .join(" ");
  return output.trim() === "" ? line : `${line}\n${codeBlock(output.trim(), "", 220)}`;
}

function renderPage({ items, page, pageCount, stepCount }: StepsPage, { session, entry }: PageAddress): MessageBody {
  const title = `**${pluralize(stepCount, "step")}**${pageCount > 1 ? ` · page ${page + 1} of ${pageCount}` : ""}`;
  const targetOf = (number: number): string => `${session}.${entry}.${number}`;
  return {
    ...privateMessage(clip([title, ...items.map(renderItem)].join("\n"), CONTENT_LIMIT)),
    pageButtons: pageCount > 1 ? listButtons(page, pageCount, buttons["steps-page"], targetOf) : [],
  };
}

function showPage(kind: "message" | "update"): InteractionHandler {
  return {
    deferral: kind === "message" ? "private" : "update",
    async run(interaction, env) {
      const [, session = 0, entry = 0, page = 0] = /^(\d{1,15})\.(\d{1,9})\.(\d{1,9})$/.exec(interaction.target) ?? [];
      const address = { session: Number(session), entry: Number(entry), page: Number(page) };
      const outcome = await queryMachine(interaction, env, queries.steps, address);
      return outcome.kind === "ok"
        ? { kind, body: renderPage(outcome.result, address) }
        : messageResponse(privateMessage(`⚠ Could not show the steps: ${escapeLine(outcome.cause, 400)}`));
    },
  };
}

export const steps = defineEdgeFeature(contract, {
  buttons,
  onButton: { steps: showPage("message"), "steps-page": showPage("update") },
  contributions: [
    runEndButtons.contribute(({ firstEntry, hasRead }, { activity, usage, session }) => {
      // After a crash, the Thread does not know how many steps the run had.
      const mayHaveSteps = activity.total > 0 || (hasRead && usage === null);
      return mayHaveSteps && firstEntry !== undefined ? [buttons.steps(`${session}.${firstEntry}.0`)] : [];
    }),
  ],
});
