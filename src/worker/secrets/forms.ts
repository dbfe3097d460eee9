/** Recognises secrets that nobody has registered, by their form or by the name that they are assigned to. */
import { findPrivateKeys } from "./private-keys.ts";
import { findProviderTokens } from "./secretlint.ts";
import { mergeSpans, type Span } from "./spans.ts";
import { isPlaceholder, isSecretValue, kindOfName, looksRandom } from "./values.ts";

/** In each of these patterns, the first group is the secret. */
const CERTAIN: readonly RegExp[] = [
  // Discord: a bot's token, and the token in the address of a webhook.
  /\b([MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,})/dg,
  /discord(?:app)?\.com\/api\/(?:v\d+\/)?webhooks\/\d+\/([\w-]{20,})/dg,
  // A JSON Web Token, a Telegram bot's token, and an age key.
  /(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}(?:\.[\w-]*)?)/dg,
  /:(?<=\d{8}:)(AA[\w-]{33})(?![\w-])/dg,
  /(AGE-SECRET-KEY-1[A-Z\d]{20,})/dg,
];
/** Unlike secretlint's rules, these ask for no exact length, so they also find a token that was cut or has a newer format. */
const PREFIXED =
  /(?:(?<![A-Za-z\d])|(?<=\\n))(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|xox[a-z]-|xai-|npm_|pypi-|whsec_|do[por]_v1_|sb_secret_|GOCSPX-|ya29\.|AIza)([\w-]{12,})/g;
/** A password that a person chose may be here, so these count even if they do not look random. */
const INTRODUCED: readonly RegExp[] = [
  /Authorization\\?["']?[:=] ?\\?["']?(?:Bearer|Basic|Bot|token) ([\w.~+/=-]{8,})/dgi,
  /\bcurl\b[^\n]{0,200}? (?:-u|--user)[ =]["']?[^\s:"']+:([^\s"'\\]{4,})/dg,
  /\blogin [^\s]+\s+password ([^\s"\\]{4,})$/dgm,
  /<(?:password|passphrase)>([^\s<"\\]{4,})</dgi,
];
const AFTER_OPTION = /(?:\bBearer|--(?:api-?key|(?:[a-z]{1,12}-)?(?:token|secret)|password)) ["']?([\w.~+/=-]{16,})/dg;

/** A password may contain an unescaped `@` or `/`. Digits and a slash after the colon are a port and a path. */
const USER_INFO = /:\/\/([^\s/:@"'`<>\\]{0,256})(?::([^\s/"'`\\]{1,256}|(?!\d*\/)[^\s@"'`\\]{1,256}))?@/dg;

const ASSIGNMENT =
  /(?:pass|pw|secret|token|key|auth|credential|pat(?![a-z])|salt|jwt|cookie|signature|sig(?==))[\w.-]{0,40}(?:\\?["'])?\]?([ \t]{0,40}(?::=|=>|=|:)[ \t]{0,40})/gi;
const QUOTED_VALUE = /\\?(["'`])([^"'`\n\r\\]{1,4000})\\?\1/dy;
/** The quote is not closed yet in text that is still being written, or that was cut. */
const BARE_VALUE = /(["']?)([^\s"'`\\;&,()[\]{}<>|]{1,4000})/dy;
const REST_OF_LINE = /()([^\s"'`\\]{1,4000})(?=[ \t]*(?:\r?\n|$|#))/dy;
const MEMBER = /^[A-Za-z_$]+\d*(\??\.[A-Za-z_$][\w$]*)+!?$/;
const IDENTIFIER = /^[A-Za-z][a-z]+\d*([A-Z][a-z]+\d*)+$|^[a-z]+\d*(_[a-z]+\d*)+$/;

/** The spans are merged. */
export function findByForm(text: string): Span[] {
  const groups = (pattern: RegExp, isSecret: (value: string) => boolean): Span[] =>
    [...text.matchAll(pattern)].flatMap(({ 1: value = "", indices }) =>
      isSecret(value) && indices?.[1] ? [indices[1]] : [],
    );
  const prefixed = [...text.matchAll(PREFIXED)].filter(([, rest = ""]) => looksRandom(rest));
  return mergeSpans(
    [
      findProviderTokens(text),
      findPrivateKeys(text),
      findInAddresses(text),
      findAssigned(text),
      prefixed.map(({ 0: token, index }): Span => [index, index + token.length]),
      groups(AFTER_OPTION, looksRandom),
      ...CERTAIN.map((pattern) => groups(pattern, (value) => /[\dA-Z]/.test(value.slice(1)) && !isPlaceholder(value))),
      ...INTRODUCED.map((pattern) => groups(pattern, (value) => !isPlaceholder(value))),
    ].flat(),
  );
}

/** The password in a URL, or the token that takes the place of the user's name. */
function findInAddresses(text: string): Span[] {
  return [...text.matchAll(USER_INFO)].flatMap(({ 1: user = "", 2: password = "", indices }) => {
    const isToken = user.length >= 20 && (looksRandom(user) || !/[.%_-]/.test(user)) && !isPlaceholder(user);
    const isPassword = password.length >= 3 && password !== user && !isPlaceholder(password);
    return [isToken && indices?.[1], isPassword && indices?.[2]].filter((span) => Array.isArray(span));
  });
}

function findAssigned(text: string): Span[] {
  const spans: Span[] = [];
  let examinedTo = 0;
  for (const { 0: match, 1: operator = "", index } of text.matchAll(ASSIGNMENT)) {
    if (index < examinedTo) continue;
    const valueAt = index + match.length;
    let start = index;
    while (start > index - 60 && /[\w.-]/.test(text[start - 1] ?? "")) start--;
    const name = text.slice(start, valueAt - operator.length).replace(/[\\"'\]]/g, "");
    const before = text.slice(Math.max(0, start - 12), start);
    // `NAME=value` as in an env file or a shell, or a parameter of an address, an option or a connection string.
    const isVariable = operator === "=" && /^-?[A-Z][A-Z\d_]*$/.test(name);
    const isParameter = operator === "=" && (/[?&;]$/.test(before) || /^--|^_/.test(name));
    const isWholeLine = isVariable && /(^|\n)[+ ]?(export )?$/.test(before);
    const found = [QUOTED_VALUE, ...(isWholeLine ? [REST_OF_LINE] : []), BARE_VALUE].reduce<RegExpExecArray | null>(
      (earlier, pattern) => earlier ?? Object.assign(pattern, { lastIndex: valueAt }).exec(text),
      null,
    );
    const [{ 1: quote = "", 2: value = "" } = [], span] = [found ?? undefined, found?.indices?.[2]];
    if (!span || value.length < 4) continue;
    // Examining every name inside a long word again would take quadratic time.
    if (quote === "" && value.length > 200) examinedTo = span[1];
    const after = text.slice(span[1], span[1] + 1);
    if (quote === "" && (/[([]/.test(after) || /^[\w.]+[([]/.test(value) || MEMBER.test(value))) continue;
    const isSecret =
      isVariable || isParameter
        ? isSecretSetting(name, value, quote === "" && /[,)]$/.test(value + after))
        : isSecretInCode(name, value, quote !== "" || /^\s?$/.test(after));
    if (isSecret) spans.push(span);
  }
  return spans;
}

/** `isArgument` says that the value is followed by a comma or a parenthesis, as in a call of a function. */
function isSecretSetting(name: string, value: string, isArgument: boolean): boolean {
  if (/^(key|sig|(x-\w+-)?signature)$/i.test(name)) return value.length >= 20 && isGenerated(value);
  const kind = kindOfName(name);
  if (kind === null || name.toLowerCase().includes(value) || (isArgument && /^[A-Za-z_]+[,)]*$/.test(value)))
    return false;
  // A constant such as STORAGE_KEY="user-settings" names something.
  if (/(?<!API|SECRET|PRIVATE|ACCESS)_KEYS?$/.test(name) && /^[a-z_.:-]+(v?\d)?$/i.test(value)) return false;
  return isSecretValue(kind, value);
}

/** In source code and in prose, most of what follows such a name is an expression, a type or a sentence. */
function isSecretInCode(name: string, value: string, isLiteral: boolean): boolean {
  // Test runners print `PASS: name`.
  if (name === "PASS" || /\s/.test(value)) return false;
  if (/(^|\.)keys?$/i.test(name)) return value.length >= 24 && isGenerated(value);
  const kind = kindOfName(name.slice(name.lastIndexOf(".") + 1));
  if (kind === null || kind === "related" || !isSecretValue(kind, value)) return false;
  if (value.length >= 16 && /^[\w.~+/=:-]+$/.test(value) && looksRandom(value)) return !IDENTIFIER.test(value);
  const isMixed = /[A-Za-z]/.test(value) && /\d/.test(value) && !IDENTIFIER.test(value);
  return kind === "password" && isLiteral && value.length >= 7 && isMixed;
}

/** Hexadecimal digits alone are more often a hash. */
function isGenerated(value: string): boolean {
  return /^[\w%+/=-]+$/.test(value) && /[a-z]/.test(value) && /[A-Z]/.test(value) && looksRandom(value);
}

const UNFINISHED: readonly RegExp[] = [
  /:\/\/[^\s/:@]*:((?!\d+(?:\/|$))[^\s@]+)$/d,
  /(?:Bearer|Basic) ([\w.~+/=-]{8,})$/d,
  /(?:pass(?:word)?|secret|token|key)["']? ?[:=] ?["']?((?=[A-Za-z]*\d)[^\s"'\\]{4,})$/di,
];

/** The end of a text that is still being written, if more characters could make a secret of it. */
export function findUnfinishedForm(text: string): Span[] {
  const offset = Math.max(0, text.length - 2_000);
  const end = text.slice(offset);
  const word = /(?<![\w+/.-])[\w+/.-]+$/.exec(end)?.[0] ?? "";
  const last = word.includes("//") || /^[./~]/.test(word) ? word.slice(word.lastIndexOf("/") + 1) : word;
  const isHash = /^[\da-f]+$/.test(last);
  const isMixed =
    /^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[^/]*$/.test(last) && !IDENTIFIER.test(last) && !/\.[a-z]*$/.test(last);
  const isStarted =
    isMixed || /^(AKIA|ASIA|eyJ|gh[pousr]_|[MNO][TDjz][A-Za-z\d]{2}[MNO])/.test(last) || looksRandom(last);
  const spans = UNFINISHED.flatMap((pattern) => {
    const span = pattern.exec(end)?.indices?.[1];
    return span ? [[offset + span[0], text.length] as const] : [];
  });
  return last.length >= 10 && !isHash && isStarted ? [...spans, [text.length - last.length, text.length]] : spans;
}
