/**
 * The buttons of the core's own messages, the buttons that page through a list, and forms, which Discord calls modals.
 * `commands.ts` has the handlers of the core's buttons.
 */
import {
  type APILabelComponent,
  type APIModalInteractionResponseCallbackData,
  ButtonStyle,
  ComponentType,
  TextInputStyle,
} from "discord-api-types/v10";
import { clipLine } from "../../../protocol/text.ts";
import { type Button, type ButtonFactory, defineButtons } from "./body.ts";

/** On progress messages, receipts and the offers to go on after a run. */
export const messageButtons = defineButtons({
  stop: ["Stop", ButtonStyle.Danger],
  interrupt: ["Interrupt and send", ButtonStyle.Secondary],
  run: ["Run", ButtonStyle.Primary],
  edit: ["Edit", ButtonStyle.Secondary],
  discard: ["Discard", ButtonStyle.Secondary],
  "run-all": ["Run all", ButtonStyle.Primary],
  "discard-all": ["Discard all", ButtonStyle.Secondary],
  "go-on": ["Continue", ButtonStyle.Primary],
  drop: ["Go on without it", ButtonStyle.Secondary],
  "stop-task": ["Stop", ButtonStyle.Danger],
  answer: ["Use as the answer", ButtonStyle.Primary],
});

export const dialogButtons = defineButtons({
  yes: ["Yes", ButtonStyle.Success],
  no: ["No", ButtonStyle.Secondary],
  write: ["Answer", ButtonStyle.Primary],
  cancel: ["Cancel", ButtonStyle.Secondary],
  previous: ["Previous", ButtonStyle.Secondary],
  next: ["Next", ButtonStyle.Secondary],
  once: ["Allow once", ButtonStyle.Success],
  always: ["Allow for this thread", ButtonStyle.Secondary],
  deny: ["Deny", ButtonStyle.Danger],
  more: ["Go on", ButtonStyle.Primary],
  halt: ["Stop here", ButtonStyle.Secondary],
  trust: ["Trust", ButtonStyle.Danger],
  distrust: ["Never", ButtonStyle.Secondary],
  later: ["Not now", ButtonStyle.Secondary],
  install: ["Install", ButtonStyle.Success],
  never: ["Never", ButtonStyle.Secondary],
  retry: ["Retry", ButtonStyle.Primary],
  skip: ["Go on anyway", ButtonStyle.Secondary],
  unsandboxed: ["Run without the sandbox", ButtonStyle.Danger],
});

export type Modal = APIModalInteractionResponseCallbackData;

export const INPUT_LIMIT = 4_000;

export interface TextField {
  readonly label: string;
  /** A small line under the label. */
  readonly description?: string;
  readonly value?: string;
  readonly placeholder?: string;
  readonly isShort?: boolean;
  readonly isOptional?: boolean;
  readonly limit?: number;
}

interface ChoiceField {
  readonly label: string;
  /** The label of each choice, by its value. */
  readonly choices: Readonly<Record<string, string>>;
  readonly value: string;
}

/** A form with one field. */
export interface Form extends TextField {
  readonly id: string;
  readonly title: string;
}

export function editModal(messageId: string, value: string): Modal {
  return textModal({ id: `edit:${messageId}`, title: "Edit and send", label: "Your message", value });
}

export function textModal({ id, title, ...field }: Form): Modal {
  return formModal(id, title, { text: field });
}

/** Discord allows five fields. The handler gets each as `interaction.options[NAME]`, and the first as `interaction.text`. */
export function formModal(id: string, title: string, fields: Readonly<Record<string, TextField | ChoiceField>>): Modal {
  const components = Object.entries(fields).map(([name, field]): APILabelComponent => ({
    type: ComponentType.Label,
    label: clipLine(field.label, 45) || title,
    ...("description" in field && field.description ? { description: clipLine(field.description, 100) } : {}),
    component: "choices" in field ? choiceInput(name, field) : textInput(name, field),
  }));
  return { custom_id: id, title, components };
}

function textInput(name: string, field: TextField): APILabelComponent["component"] {
  const { value, placeholder, isShort, isOptional, limit = INPUT_LIMIT } = field;
  return {
    type: ComponentType.TextInput,
    custom_id: name,
    style: isShort ? TextInputStyle.Short : TextInputStyle.Paragraph,
    max_length: limit,
    required: !isOptional,
    ...(value ? { value } : {}),
    ...(placeholder?.trim() ? { placeholder: clipLine(placeholder, 100) } : {}),
  };
}

function choiceInput(name: string, { choices, value: chosen }: ChoiceField): APILabelComponent["component"] {
  const options = Object.entries(choices).map(([value, label]) => ({ label, value, default: value === chosen }));
  return { type: ComponentType.StringSelect, custom_id: name, options };
}

/** A button that leads nowhere is disabled and not left out, so that the others keep their places from page to page. */
export function listButtons(
  page: number,
  pageCount: number,
  button: ButtonFactory,
  targetOf: (page: number) => string,
): Button[] {
  const to = (number: number, label: string): Button =>
    button(targetOf(number), { label, isDisabled: number !== page && (number < 0 || number >= pageCount) });
  return pageCount > 1 ? [to(page - 1, "Back"), to(page, "Refresh"), to(page + 1, "Next")] : [to(page, "Refresh")];
}
