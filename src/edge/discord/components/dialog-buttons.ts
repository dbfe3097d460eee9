/** The buttons, menus and forms of dialogs. */
import type { DialogButton } from "../../../protocol/dialogs.ts";
import type { DialogAction } from "../../conversation/dialogs.ts";
import type { InteractionHandler } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { sendAction } from "../interactions/send.ts";

function dialogAction(actionOf: (interaction: Interaction) => DialogAction): InteractionHandler {
  return {
    deferral: () => "update",
    run: (interaction, env) => sendAction(interaction, env, actionOf(interaction)),
  };
}

function decide(button: DialogButton): InteractionHandler {
  return dialogAction(({ target, text }) => ({ kind: "decide", dialogId: target, decision: { button, text } }));
}

const openForm = dialogAction(({ target }) => ({ kind: "open-dialog-form", dialogId: target }));

const turnPage = dialogAction(({ target }) => {
  const [dialogId = "", page] = target.split(".");
  return { kind: "turn-page", dialogId, page: Number(page) };
});

export const dialogButtons = {
  yes: decide("yes"),
  no: decide("no"),
  pick: decide("pick"),
  cancel: decide("cancel"),
  once: decide("once"),
  always: decide("always"),
  more: decide("more"),
  halt: decide("halt"),
  trust: decide("trust"),
  distrust: decide("distrust"),
  later: decide("later"),
  install: decide("install"),
  never: decide("never"),
  retry: decide("retry"),
  skip: decide("skip"),
  unsandboxed: decide("unsandboxed"),
  write: openForm,
  deny: openForm,
  previous: turnPage,
  next: turnPage,
} satisfies Record<string, InteractionHandler>;

/** The Answer and Deny buttons open a form, and submitting that form makes the decision. */
export const dialogForms = { write: decide("write"), deny: decide("deny") };
