import type { Command, Handler } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { ask, askSubmitted } from "./ask.ts";
import { buttons, resend } from "./buttons.ts";
import { clear } from "./clear.ts";
import { pi } from "./pi.ts";
import { queue } from "./queue.ts";
import { status } from "./status.ts";
import { stop } from "./stop.ts";

const commands: readonly Command[] = [pi, queue, stop, clear, status, ask];

export const definitions: readonly object[] = commands.map(({ definition }) => definition);

const handlers: Readonly<Record<Interaction["kind"], ReadonlyMap<string, Handler>>> = {
  command: new Map(commands.map((command) => [command.definition.name, command])),
  button: new Map(Object.entries(buttons)),
  modal: new Map(Object.entries({ ask: askSubmitted, edit: resend })),
  autocomplete: new Map(),
};

export function handlerFor({ kind, name }: Interaction): Handler | undefined {
  return handlers[kind].get(name);
}
