/** The buttons, menus and forms of pi's questions. */
import type { Verdict } from "../../protocol/dialogs.ts";
import { actInThread, type Handler } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import type { DialogAct } from "../thread/dialogs.ts";

function onDialog(actOf: (interaction: Interaction) => DialogAct): Handler {
  return { deferral: () => "update", run: (interaction, env) => actInThread(interaction, env, actOf(interaction)) };
}

export function ruling(verdict: Verdict): Handler {
  return onDialog(({ target, text }) => ({ kind: "rule", dialog: target, ruling: { verdict, text } }));
}

const openForm = onDialog(({ target }) => ({ kind: "open-form", dialog: target }));

const turnPage = onDialog(({ target }) => {
  const [dialog = "", page] = target.split(".");
  return { kind: "turn-page", dialog, page: Number(page) };
});

export const dialogButtons = {
  yes: ruling("yes"),
  no: ruling("no"),
  pick: ruling("pick"),
  cancel: ruling("cancel"),
  once: ruling("once"),
  always: ruling("always"),
  more: ruling("more"),
  halt: ruling("halt"),
  trust: ruling("trust"),
  distrust: ruling("distrust"),
  later: ruling("later"),
  write: openForm,
  deny: openForm,
  previous: turnPage,
  next: turnPage,
} satisfies Record<string, Handler>;
