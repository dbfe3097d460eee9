import type { APIModalInteractionResponseCallbackData } from "discord-api-types/v10";

export type Modal = APIModalInteractionResponseCallbackData;

export const INPUT_LIMIT = 4_000;

export function askModal(quoteId: string): Modal {
  return textModal(`ask:${quoteId}`, "Ask pi", "What should pi do with this message?");
}

export function editModal(messageId: string, text: string): Modal {
  return textModal(`edit:${messageId}`, "Edit and send", "Your message", text);
}

function textModal(id: string, title: string, label: string, value?: string): Modal {
  const component = { type: 4, custom_id: "text", style: 2, max_length: INPUT_LIMIT, required: true } as const;
  return {
    custom_id: id,
    title,
    components: [{ type: 18, label, component: value ? { ...component, value } : component }],
  };
}
