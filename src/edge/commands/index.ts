import type { Command, Handler } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import type { ButtonAction } from "../render/body.ts";
import { ask, askSubmitted } from "./ask.ts";
import { buttons, resend } from "./buttons.ts";
import { cap } from "./cap.ts";
import { clear } from "./clear.ts";
import { compact } from "./compact.ts";
import { dialogButtons, decision } from "./dialog.ts";
import { commitSubmitted, diff, diffButtons } from "./diff.ts";
import { exportSession } from "./export.ts";
import { fork } from "./fork.ts";
import { machine } from "./machine.ts";
import { model } from "./model.ts";
import { pi } from "./pi.ts";
import { queue } from "./queue.ts";
import { resume } from "./resume.ts";
import { run } from "./run.ts";
import { status } from "./status.ts";
import { stop } from "./stop.ts";
import { thinking } from "./thinking.ts";

const commands: readonly Command[] = [
  pi,
  queue,
  stop,
  clear,
  status,
  model,
  thinking,
  compact,
  cap,
  exportSession,
  fork,
  resume,
  run,
  diff,
  machine,
  ask,
];

export const definitions: readonly object[] = commands.map(({ definition }) => definition);

const byName = new Map(commands.map((command) => [command.definition.name, command]));
const components: Readonly<Record<ButtonAction, Handler>> = { ...buttons, ...diffButtons, ...dialogButtons };
const forms = {
  ask: askSubmitted,
  edit: resend,
  commit: commitSubmitted,
  write: decision("write"),
  deny: decision("deny"),
};

const handlers: Readonly<Record<Interaction["kind"], ReadonlyMap<string, Handler>>> = {
  command: byName,
  autocomplete: byName,
  button: new Map(Object.entries(components)),
  modal: new Map(Object.entries(forms)),
};

export function handlerFor({ kind, name }: Interaction): Handler | undefined {
  return handlers[kind].get(name);
}
