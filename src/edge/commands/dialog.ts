/** The buttons, menus and forms of pi's questions. */
import type { DialogButton } from "../../protocol/dialogs.ts";
import { actInThread, type Handler } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import type { DialogAct } from "../thread/dialogs.ts";

function onDialog(actOf: (interaction: Interaction) => DialogAct): Handler {
  return { deferral: () => "update", run: (interaction, env) => actInThread(interaction, env, actOf(interaction)) };
}

export function decision(button: DialogButton): Handler {
  return onDialog(({ target, text }) => ({ kind: "rule", dialog: target, decision: { button, text } }));
}

const openForm = onDialog(({ target }) => ({ kind: "open-form", dialog: target }));

const turnPage = onDialog(({ target }) => {
  const [dialog = "", page] = target.split(".");
  return { kind: "turn-page", dialog, page: Number(page) };
});

export const dialogButtons = {
  yes: decision("yes"),
  no: decision("no"),
  pick: decision("pick"),
  cancel: decision("cancel"),
  once: decision("once"),
  always: decision("always"),
  more: decision("more"),
  halt: decision("halt"),
  trust: decision("trust"),
  distrust: decision("distrust"),
  later: decision("later"),
  write: openForm,
  deny: openForm,
  previous: turnPage,
  next: turnPage,
} satisfies Record<string, Handler>;
