/** Fetches the bot's autocomplete choices for the command option that has the focus. */
import { useEffect, useState } from "preact/hooks";
import type { Choice, OptionView } from "../../view.ts";
import { usePage } from "../context.ts";
import { sendImmediately } from "../api.ts";
import type { CommandDraft } from "./command-draft.ts";

/** Keystrokes that are closer together than this cause only one request. */
const DEBOUNCE_MS = 80;

const BOOLEANS: readonly Choice[] = ["True", "False"].map((name) => ({ name, value: name }));

export function useChoices({ command, values }: CommandDraft, option: OptionView | undefined): readonly Choice[] {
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
