/** What typed text means: a list of commands to offer, or a command that is being filled in. */
import type { CommandView, Values } from "../../view.ts";

export interface CommandDraft {
  readonly command: CommandView;
  /** An option has a field if it has an entry, in the order of these. */
  readonly values: Values;
  readonly file: File | null;
}

/** Those whose name begins with the text come first. */
export function commandsFor(text: string, commands: readonly CommandView[]): CommandView[] {
  const [, typed] = /^\/([\w -]*)$/.exec(text.toLowerCase()) ?? [];
  if (typed === undefined) return [];
  return commands
    .filter(({ name }) => name.includes(typed))
    .sort((a, b) => a.name.indexOf(typed) - b.name.indexOf(typed));
}

/** `rest` goes into its first option. */
export function draftOf(command: CommandView, rest: string = ""): CommandDraft {
  const [first] = command.options;
  const values = Object.fromEntries(
    command.options.filter(({ isRequired }) => isRequired).map(({ name }) => [name, ""]),
  );
  if (first && rest !== "") values[first.name] = rest.replace(new RegExp(`^${first.name}: ?`), "");
  return { command, values, file: null };
}

/** A whole name and a space, typed or pasted, pick the command. */
export function draftIn(text: string, commands: readonly CommandView[]): CommandDraft | null {
  const command = commands.find(({ name }) => text.startsWith(`/${name} `));
  return command ? draftOf(command, text.slice(command.name.length + 2)) : null;
}
