/** Forms, which Discord calls modals. Each has one text field. */
import { type APIModalInteractionResponseCallbackData, ComponentType, TextInputStyle } from "discord-api-types/v10";
import { clipLine } from "../../../protocol/text.ts";
import type { Proposal } from "../../conversation/state/landing.ts";

export type Modal = APIModalInteractionResponseCallbackData;

export const INPUT_LIMIT = 4_000;

export interface Form {
  readonly id: string;
  readonly title: string;
  readonly label: string;
  readonly value?: string;
  readonly placeholder?: string;
  readonly isShort?: boolean;
  readonly isOptional?: boolean;
}

export function editModal(messageId: string, value: string): Modal {
  return textModal({ id: `edit:${messageId}`, title: "Edit and send", label: "Your message", value });
}

export function transcriptModal(messageId: string, value: string): Modal {
  return textModal({ id: `transcript:${messageId}`, title: "Correct the transcript", label: "What you said", value });
}

export function landingModal(form: keyof Proposal, value: string): Modal {
  return form === "commit"
    ? textModal({ id: "commit:", title: "Commit", label: "The commit's message", value })
    : textModal({
        id: "open-pr:",
        title: "Commit, push and open a pull request",
        label: "Title, then description",
        value,
      });
}

export function textModal({ id, title, label, value, placeholder, isShort, isOptional }: Form): Modal {
  const component = {
    type: ComponentType.TextInput,
    custom_id: "text",
    style: isShort ? TextInputStyle.Short : TextInputStyle.Paragraph,
    max_length: INPUT_LIMIT,
    required: !isOptional,
    ...(value ? { value } : {}),
    ...(placeholder?.trim() ? { placeholder: clipLine(placeholder, 100) } : {}),
  } as const;
  return {
    custom_id: id,
    title,
    components: [{ type: ComponentType.Label, label: clipLine(label, 45) || title, component }],
  };
}
