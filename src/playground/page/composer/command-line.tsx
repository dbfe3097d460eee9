/** The composer while a slash command is being filled in: one field for each option. */
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Choice, OptionView } from "../../view.ts";
import { sendImmediately } from "../api.ts";
import { usePage } from "../context.ts";
import { Icon, IconButton } from "../icon.tsx";
import { usePicker } from "../picker.tsx";
import { type CommandDraft, withFieldText } from "./command-draft.ts";
import { isPlainEnter } from "./keys.ts";

interface Props {
  readonly draft: CommandDraft;
  /** Null cancels the command. */
  readonly onChange: (draft: CommandDraft | null) => void;
  readonly onRun: () => void;
}

export function CommandLine({ draft, onChange, onRun }: Props): JSX.Element {
  const { command, values } = draft;
  const shown = Object.keys(values).flatMap((key) => command.options.filter(({ name }) => name === key));
  const [focused, setFocused] = useState<OptionView | undefined>(undefined);
  const [isPickerClosed, setPickerClosed] = useState(false);
  const line = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const fields = [...(line.current?.querySelectorAll<HTMLElement>(".option > :last-child") ?? [])];
    const field = fields.at(shown.findIndex(({ name }) => name === draft.focus));
    (field ?? line.current?.querySelector<HTMLElement>(".send"))?.focus();
  }, [shown.length, draft.focus]);

  const set = (name: string, value: string, file: File | null = draft.file): void =>
    onChange({ command, values: { ...values, [name]: value }, file, focus: name });
  const items = useChoices(draft, focused).map(({ name, value }) => ({
    label: name,
    pick(): void {
      if (focused) set(focused.name, value);
      setPickerClosed(true);
    },
  }));
  const picker = usePicker("Options", isPickerClosed ? [] : items, () => setPickerClosed(true));

  const onKeyDown = (event: KeyboardEvent): void => {
    if (picker.onKey(event)) return;
    const isCharacter = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
    const [first] = command.options;
    const isEmpty = !focused || values[focused.name] === "";
    if (event.key === "Escape") onChange(null);
    else if (event.key === "Backspace" && isEmpty) onChange(afterBackspace(draft, focused));
    else if (isPlainEnter(event) && focused && focused.kind !== "file") onRun();
    else if (isCharacter && shown.length === 0 && first) set(first.name, event.key);
    else return;
    event.preventDefault();
  };
  const onPaste = (event: ClipboardEvent): void => {
    const [first] = command.options;
    if (shown.length > 0 || !first) return;
    event.preventDefault();
    onChange(withFieldText(draft, first.name, event.clipboardData?.getData("text") ?? ""));
  };
  const field = (option: OptionView): JSX.Element => {
    const { name, kind, hasAutocomplete } = option;
    const shared = {
      onFocus: () => (setFocused(option), setPickerClosed(false)),
      onBlur: () => setFocused(undefined),
    };
    if (kind === "file")
      return (
        <input
          type="file"
          {...shared}
          onChange={({ currentTarget: { files } }) => set(name, files?.[0]?.name ?? "", files?.[0] ?? null)}
        />
      );
    return (
      <textarea
        rows={1}
        aria-autocomplete={hasAutocomplete ? "list" : "none"}
        {...shared}
        {...(option === focused && picker.aria)}
        value={values[name]}
        onInput={({ currentTarget }) => (
          onChange(withFieldText(draft, name, currentTarget.value)),
          setPickerClosed(false)
        )}
      />
    );
  };

  return (
    <div class="composer" role="group" aria-label={`Command /${command.name}`} onKeyDown={onKeyDown} onPaste={onPaste}>
      {picker.list}
      <p class="about">
        <b>{focused?.name ?? `/${command.name}`}</b> {(focused ?? command).description}
      </p>
      <div class="line" ref={line}>
        <IconButton name="close" label="Cancel the command" onClick={() => onChange(null)} />
        <div class="options">
          <b>/{command.name}</b>
          {shown.map((option) => (
            <label key={option.name} class="option">
              <span>{option.name}</span>
              {field(option)}
            </label>
          ))}
          {command.options.map(
            ({ name }) =>
              !(name in values) && (
                <button key={`+${name}`} class="more" onClick={() => set(name, "")}>
                  + {name}
                </button>
              ),
          )}
        </div>
        <button class="icon-button send" aria-label="Send" onClick={onRun}>
          <Icon name="send" />
        </button>
      </div>
    </div>
  );
}

/**
 * Returns the draft after Backspace in an empty field. An optional field is removed. Otherwise the command is cancelled
 * (null) if all its fields are empty.
 */
function afterBackspace(draft: CommandDraft, option: OptionView | undefined): CommandDraft | null {
  const entries = Object.entries(draft.values);
  if (!option || option.isRequired) return entries.some(([, value]) => value !== "") ? draft : null;
  return { ...draft, values: Object.fromEntries(entries.filter(([name]) => name !== option.name)) };
}

// Fetches the bot's autocomplete choices for the command option that has the focus.

/** Keystrokes that are closer together than this cause only one request. */
const DEBOUNCE_MS = 80;

const BOOLEANS: readonly Choice[] = ["True", "False"].map((name) => ({ name, value: name }));

function useChoices({ command, values }: CommandDraft, option: OptionView | undefined): readonly Choice[] {
  const { channel } = usePage();
  const typed = (option && values[option.name]) ?? "";
  const query = JSON.stringify([channel.id, option?.name, typed]);
  const [answer, setAnswer] = useState({ query: "", choices: [] as readonly Choice[] });
  useEffect(() => {
    if (!option?.hasAutocomplete) return undefined;
    let isCurrent = true;
    const ask = async (): Promise<void> => {
      const request = { channelId: channel.id, name: command.name, values, focused: option.name };
      const { choices = [] } = await sendImmediately({ kind: "suggest", ...request });
      if (isCurrent) setAnswer({ query, choices });
    };
    const timer = setTimeout(() => void ask(), DEBOUNCE_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [query]);
  // A complete value gets no list, so that Enter sends the command.
  if (option?.kind === "boolean")
    return BOOLEANS.filter(
      ({ name }) => name.length > typed.length && name.toLowerCase().startsWith(typed.toLowerCase()),
    );
  // Choices for an earlier query are hidden, so that Enter cannot pick an outdated one.
  return answer.query === query ? answer.choices : [];
}
