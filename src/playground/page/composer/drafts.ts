/** Parses the composer's text into a list of matching commands, or into a draft of one command. */
import type { CommandView, Values } from "../../view.ts";

export interface CommandDraft {
  readonly command: CommandView;
  /** The composer shows a field for each key of this record, in the order of the keys. */
  readonly values: Values;
  readonly file: File | null;
}

/** Returns the commands that match the text. Those whose name starts with it come first. */
export function matchingCommands(text: string, commands: readonly CommandView[]): CommandView[] {
  const [, typed] = /^\/([\w -]*)$/.exec(text.toLowerCase()) ?? [];
  if (typed === undefined) return [];
  return commands
    .filter(({ name }) => name.includes(typed))
    .sort((a, b) => a.name.indexOf(typed) - b.name.indexOf(typed));
}

/** Starts a draft of the command, with `rest` as the value of its first option. */
export function newDraft(command: CommandView, rest: string = ""): CommandDraft {
  const [first] = command.options;
  const values = Object.fromEntries(
    command.options.filter(({ isRequired }) => isRequired).map(({ name }) => [name, ""]),
  );
  if (first && rest !== "") values[first.name] = rest.replace(new RegExp(`^${first.name}: ?`), "");
  return { command, values, file: null };
}

/** Returns a draft if the text, typed or pasted, starts with a command's full name and a space. */
export function parseDraft(text: string, commands: readonly CommandView[]): CommandDraft | null {
  const command = commands.find(({ name }) => text.startsWith(`/${name} `));
  return command ? newDraft(command, text.slice(command.name.length + 2)) : null;
}

/** A file does not survive a reload, so a draft that was stored with one loses that option. */
export function withoutLostFile(draft: CommandDraft): CommandDraft {
  const { command, values, file } = draft;
  if (file === null || file instanceof File) return draft;
  const option = command.options.find(({ kind }) => kind === "file")?.name;
  return {
    command,
    values: Object.fromEntries(Object.entries(values).filter(([name]) => name !== option)),
    file: null,
  };
}
