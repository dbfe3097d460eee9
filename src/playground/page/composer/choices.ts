/** Autocomplete: the bot's choices for the option that has the focus. */
import { useEffect, useState } from "preact/hooks";
import type { Choice, OptionView } from "../../view.ts";
import { usePage } from "../context.ts";
import { sendAtOnce } from "../server.ts";
import type { CommandDraft } from "./drafts.ts";

/** Keys that follow each other faster than this share one question. */
const TYPING_MS = 80;

const BOOLEANS: readonly Choice[] = ["True", "False"].map((name) => ({ name, value: name }));

export function useChoices({ command, values }: CommandDraft, option: OptionView | undefined): readonly Choice[] {
  const { channel } = usePage();
  const typed = (option && values[option.name]) ?? "";
  const question = JSON.stringify([channel.id, option?.name, typed]);
  const [answer, setAnswer] = useState({ question: "", choices: [] as readonly Choice[] });
  useEffect(() => {
    if (!option?.suggests) return undefined;
    let isCurrent = true;
    const ask = async (): Promise<void> => {
      const about = { channelId: channel.id, name: command.name, values, focused: option.name };
      const { choices = [] } = await sendAtOnce({ kind: "suggest", ...about });
      if (isCurrent) setAnswer({ question, choices });
    };
    const timer = setTimeout(() => void ask(), TYPING_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [question]);
  if (option?.kind === "boolean")
    return BOOLEANS.filter(({ name }) => name.toLowerCase().startsWith(typed.toLowerCase()));
  // Enter must never pick from the answer to an older question.
  return answer.question === question ? answer.choices : [];
}
