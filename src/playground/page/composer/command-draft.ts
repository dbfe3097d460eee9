/** Parses the composer's text into a list of matching commands, or into a draft of one command. */
import type { CommandView, Values } from "../../view.ts";

export interface CommandDraft {
  readonly command: CommandView;
  /** The composer shows a field for each key of this record, in the order of the keys. */
  readonly values: Values;
  readonly file: File | null;
  /** The option whose field was opened last, and so gets the focus. */
  readonly focus: string | null;
}

/**
 * Matches an option's label: `name:`, or `[name:]` as the manual writes an optional one. Code and quoted text are
 * matched first, so that they are skipped.
 */
const QUOTED_OR_LABEL = /`[^`]*`|"[^"]*"|(?<=^|\s)(?:'[^']*'|\[([\w-]+):\]|([\w-]+):(?!\/\/))/g;

/** Returns the commands that match the text. Those whose name starts with it come first. */
export function matchingCommands(text: string, commands: readonly CommandView[]): CommandView[] {
  const [, typed] = /^\/([\w -]*)$/.exec(text.toLowerCase()) ?? [];
  if (typed === undefined) return [];
  return commands
    .filter(({ name }) => name.includes(typed))
    .sort((a, b) => a.name.indexOf(typed) - b.name.indexOf(typed));
}

export function newDraft(command: CommandView): CommandDraft {
  const required = command.options.filter(({ isRequired }) => isRequired).map(({ name }) => name);
  const values = Object.fromEntries(required.map((name) => [name, ""]));
  return { command, values, file: null, focus: required[0] ?? null };
}

/**
 * Returns a draft if the text, typed or pasted, starts with a command's full name and a space. Text before the first
 * label belongs to the first option. If the command has no option that could take it, the whole stays a message.
 */
export function parseDraft(text: string, commands: readonly CommandView[]): CommandDraft | null {
  const line = text.trimStart();
  const command = commands.find(({ name }) => new RegExp(`^/${name}\\s`).test(line));
  if (!command) return null;
  const rest = line.slice(command.name.length + 1).trim();
  const [first] = command.options;
  if (rest === "") return newDraft(command);
  return first ? withLabelledText(newDraft(command), first.name, rest, () => true) : null;
}

/**
 * Returns the draft after a field's text has changed. A field may hold prose such as "the data model: users", so a label
 * opens another field only at the start, or after two spaces, which is how the manual separates options.
 */
export function withFieldText(draft: CommandDraft, name: string, text: string): CommandDraft {
  return withLabelledText(draft, name, text, (before) => before.trim() === "" || before.endsWith("  "));
}

/** Gives `text` to the option `name`, except for each part that follows the label of an option that is still empty. */
function withLabelledText(
  draft: CommandDraft,
  name: string,
  text: string,
  mayFollow: (before: string) => boolean,
): CommandDraft {
  const values = { ...draft.values, [name]: "" };
  const labelled = new Set<string>();
  let [current, from] = [name, 0];
  for (const { 0: match, 1: bracketed, 2: bare, index } of text.matchAll(QUOTED_OR_LABEL)) {
    const next = draft.command.options.find((option) => option.name === (bracketed ?? bare))?.name;
    const before = text.slice(from, index);
    const isFilled = next === current ? before.trim() !== "" : Boolean(values[next ?? ""]);
    if (next === undefined || labelled.has(next) || isFilled || !mayFollow(before)) continue;
    values[current] = before.trim();
    labelled.add(next);
    [current, from] = [next, index + match.length];
  }
  if (labelled.size === 0) return { ...draft, values: { ...values, [name]: text }, focus: name };
  values[current] = text.slice(from).trimStart();
  // The field in which the text began is not kept if all of the text went to other fields.
  const { isRequired = false } = draft.command.options.find((option) => option.name === name) ?? {};
  const isUnused = values[name] === "" && !labelled.has(name) && !isRequired;
  const kept = Object.entries(values).filter(([key]) => key !== name || !isUnused);
  return { ...draft, values: Object.fromEntries(kept), focus: current };
}

/** A file does not survive a reload, so a draft that was stored with one loses that option. */
export function withoutLostFile(draft: CommandDraft): CommandDraft {
  const { command, values, file } = draft;
  if (file === null || file instanceof File) return draft;
  const option = command.options.find(({ kind }) => kind === "file")?.name;
  return {
    ...draft,
    values: Object.fromEntries(Object.entries(values).filter(([name]) => name !== option)),
    file: null,
  };
}
