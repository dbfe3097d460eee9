/** Reads a person's typed reply as the answer to a question. */
import { CHOICE_LIMIT } from "../../protocol/choices.ts";
import type { Decision, DialogButton, Question, SelectQuestion } from "../../protocol/dialogs.ts";

const YES = /^(y|yes|yeah|yep|yup|ok|okay|sure|confirm|allow|approve|go|go ahead|go on|continue|do it|👍)( please)?$/u;
const NO = /^(n|no|nope|nah|don['’]?t|do not|deny|cancel|stop|👎)( thanks| thank you)?$/u;
const RETRY = /^(retry|try again|again)$/;

/** Returns null if the reply is no answer to that question. */
export function decisionFor(question: Question, reply: string): Decision | null {
  const words = normalized(reply).replaceAll(",", "");
  const yesOrNo = (yes: DialogButton, no: DialogButton): Decision | null => {
    if (YES.test(words)) return { button: yes, text: "" };
    return NO.test(words) ? { button: no, text: "" } : null;
  };
  switch (question.kind) {
    case "input":
      return { button: "write", text: reply };
    case "select": {
      const index = matchOption(question, normalized(reply));
      return index === null ? null : { button: "pick", text: String(index) };
    }
    case "confirm":
      return yesOrNo("yes", "no");
    case "cap":
      return yesOrNo("more", "halt");
    case "install":
      return yesOrNo("install", "later");
    case "setup-failed":
      if (RETRY.test(words)) return { button: "retry", text: "" };
      return /^(skip|go on|continue)( anyway)?$/.test(words) ? { button: "skip", text: "" } : null;
    case "sandbox-failed":
    case "sandbox-required":
      // "Yes" or "go on" is too vague to turn the sandbox off, so only the button does that.
      return RETRY.test(words) ? { button: "retry", text: "" } : null;
    case "push":
      return /^push( it)?$/.test(words) ? { button: "yes", text: "" } : yesOrNo("yes", "no");
    case "protected-merge":
      return /^merge( it)?$/.test(words) ? { button: "yes", text: "" } : yesOrNo("yes", "no");
    case "secret":
      // "OK" or "go on" is too vague to publish a secret.
      if (words === `${question.action} anyway`) return { button: "yes", text: "" };
      return NO.test(words) ? { button: "no", text: "" } : null;
    case "access":
    case "outside-command":
    case "approval":
    case "host":
    case "extension-tool":
      return yesOrNo("once", "deny") ?? { button: "deny", text: reply };
    case "trust":
      // "No" could mean either "Never" or "Not now", and pi remembers the answer.
      return null;
  }
}

function normalized(text: string): string {
  return text
    .toLowerCase()
    .replace(/\s+/g, " ")
    .trim()
    .replace(/(?<=.)[.!]{1,3}$/, "");
}

/** By its whole text, else by its number, else by words that only one option has. */
function matchOption({ options, details }: SelectQuestion, sought: string): number | null {
  const texts = options.map((label, index) => normalized(details?.[index] ?? label));
  if (texts.includes(sought)) return texts.indexOf(sought);
  const [, digits] = /^(?:option |number |#|\()?(\d+)\)?$/.exec(sought) ?? [];
  if (digits !== undefined) return options[Number(digits) - 1] === undefined ? null : Number(digits) - 1;
  const wordsOf = (text: string): string => ` ${text.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  const words = wordsOf(sought);
  const [match, ...others] = texts.filter((text) => words.trim() !== "" && wordsOf(text).includes(words));
  // A long option may end in a warning on a page that the person has not opened.
  return match === undefined || others.length > 0 || match.length >= CHOICE_LIMIT ? null : texts.indexOf(match);
}
