/** Recognises secrets that nobody has registered, by their form or by the name that they are assigned to. */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import { findPrivateKeys } from "./private-keys.ts";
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
  // After the name of a container or a folder, -p may begin a port or an option of find.
  /\b(?:mysql\w*|mariadb(?:-dump)?)(?: (?:-[\w-]+(?:[ =][^\s-]\S*)?|\w+)){0,8}? -p["']?(?![$<{]|[\d:]+\s|rint0?\b|rune\b)([^\s"'`\\]{4,})/dg,
  /\b(?:sshpass -p|(?:docker|podman) login [^\n;&|]{0,200}?(?<= )-p|redis-cli [^\n;&|]{0,200}?(?<= )-a) ["']?(?![$<{])([^\s"'`\\]{4,})/dg,
  // The address of a database, as Go's MySQL driver takes it.
  /:(?<=\w:)([^\s:"'`\\]{4,256})@(?:tcp|unix)\(/dg,
];
const AFTER_OPTION = /(?:\bBearer|--(?:api-?key|(?:[a-z]{1,12}-)?(?:token|secret)|password)) ["']?([\w.~+/=-]{16,})/dg;

/** A password may contain an unescaped `@` or `/`. Digits and a slash after the colon are a port and a path. */
const USER_INFO = /:\/\/([^\s/:@"'`<>\\]{0,256})(?::([^\s/"'`\\]{1,256}|(?!\d*\/)[^\s@"'`\\]{1,256}))?@/dg;

const ASSIGNMENT =
  /(?:pass|pw|secret|token|key|auth|credential|pat(?![a-z])|salt|jwt|cookie|signature|sig(?==))[\w.-]{0,40}(?:\\?["'])?\]?([ \t]{0,40}(?::=|=>|=|:)[ \t]{0,40})/gi;
/** What code and configuration put between a name and its value, other than a plain `=` or `:`. */
const SEPARATORS = [
  // A list of names and values, as in Kubernetes, ECS and .NET.
  /["']?,?\s{1,40}["']?value["']?[:=] ?["']?|","value":"/,
  // A declaration with a type, a fallback, and a block in YAML.
  /: ?&?\w{1,12} = ["'`]|["']?[\])]? (?:\|\||\?\?|or) ["'`]|: [|>]-?\r?\n {1,40}/,
  // A call such as define("DB_PASSWORD", "…"), and a command such as Dockerfile's ENV or SQL's CREATE USER.
  /(?<=_[A-Z]+)["'], ?["']|(?<=(?:ENV|setenv|setx|set -g?x) \w+|--password|requirepass) ["']?|(?<=PASSWORD) '/,
];
const SEPARATED = new RegExp(
  String.raw`(?:[Pp]ass(?:word)?|PASS(?:WORD)?|[Ss]ecret|SECRET|[Tt]oken|TOKEN|[Kk]ey|KEY)(${SEPARATORS.map(({ source }) => source).join("|")})([^\s"'\x60\\]{7,4000})`,
  "dg",
);
const QUOTED_VALUE = /\\?(["'`])([^"'`\n\r\\]{1,4000})\\?\1/dy;
/** The quote is not closed yet in text that is still being written, or that was cut. */
const BARE_VALUE = /(["']?)([^\s"'`\\;&,()[\]{}<>|]{1,4000})/dy;
const REST_OF_LINE = /()([^\s"'`\\]{1,4000})(?=[ \t]*(?:\r?\n|$|#))/dy;
/** Like `REST_OF_LINE`, for a line that may also be code. So the value has no brackets, and no statement ends in it. */
const PLAIN_REST_OF_LINE =
  /()(?![$&*]|\S{0,200}(?:&&|[;&,]\w+=))([^\s"'`\\<>()[\]{}|]{1,4000})(?<![,;])(?=["']?[ \t]*(?:\r?\n|$)| +#)/dy;
/** A call, a member of an object, or a constant. */
const EXPRESSION = /^[\w.]+[([](.*[)\],([{]|$)|^[A-Za-z_$]+\d*(\??\.[A-Za-z_$][\w$]*)+!?$|^[A-Z]+(_[A-Z]+)+$/;
const TEST_PASSWORD = /^(test|new|old|wrong|valid)?(pass(word)?|secret|test|admin)\d{1,4}!?$/i;
/** Words that end in a long number, as in `MyDbPass2024`, are a password, unless the number is that of an algorithm. */
const IDENTIFIER =
  /^(?![A-Z][A-Za-z]*(?!128|256|384|512|509|25519)\d{3,}$)[A-Za-z][a-z]+\d*([A-Z][a-z]+\d*)+$|^[a-z]+\d*(_[a-z]+\d*)+$/;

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
      findSeparated(text),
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
    const assignment = index < examinedTo ? null : readAssignment(text, index, index + match.length, operator);
    if (!assignment) continue;
    const { span, value, isQuoted, after } = assignment;
    // Examining every name inside a long word again would take quadratic time.
    if (!isQuoted && value.length > 200) examinedTo = span[1];
    const isExpression = !isQuoted && (/[([]/.test(after) || EXPRESSION.test(value));
    if (!isExpression && (assignment.isSetting ? isSecretSetting : isSecretInCode)(assignment)) spans.push(span);
  }
  return spans;
}

function findSeparated(text: string): Span[] {
  return [...text.matchAll(SEPARATED)].flatMap(({ 1: separator = "", 2: value = "", indices }) => {
    const [nameEnd = 0, span] = [indices?.[1]?.[0], indices?.[2]];
    const name = /[\w-]*$/.exec(text.slice(Math.max(0, nameEnd - 60), nameEnd))?.[0] ?? "";
    const isQuoted = /["'`]$/.test(separator);
    if (!span || (!isQuoted && EXPRESSION.test(value)) || /^[A-Z][A-Z\d]*(_[A-Z\d]+)+$/.test(value)) return [];
    return isSecretInCode({ name, value, span, isQuoted, after: text.charAt(span[1]), isSetting: false }) ? [span] : [];
  });
}

interface Assignment {
  readonly name: string;
  readonly value: string;
  readonly span: Span;
  readonly isQuoted: boolean;
  /** The character after the value. */
  readonly after: string;
  /** It is written as in an env file, a shell, an address or a connection string, where a value is mostly a literal. */
  readonly isSetting: boolean;
}

/** `index` is somewhere in the name. */
function readAssignment(text: string, index: number, valueAt: number, operator: string): Assignment | null {
  let start = index;
  while (start > index - 60 && /[\w.-]/.test(text[start - 1] ?? "")) start--;
  const name = text.slice(start, valueAt - operator.length).replace(/[\\"'\]]/g, "");
  const before = text.slice(Math.max(0, start - 12), start);
  const read = (pattern: RegExp): RegExpExecArray | null => Object.assign(pattern, { lastIndex: valueAt }).exec(text);
  const isUppercase = /^-?[A-Z][A-Z\d_]*$/.test(name);
  const startsLine = operator === "=" && /(^|\n)[+\ufeff]?(export )?$/.test(before);
  // Test runners print `PASS: name`.
  const isInYaml = operator === ": " && isUppercase && name !== "PASS";
  const restOfLine = startsLine || isInYaml ? read(REST_OF_LINE) : null;
  // A variable in a list or after a line's number, and a field in YAML, can have punctuation in a value without quotes.
  const mayEndLine = operator === "=" ? isUppercase && /[\s:]$|- ["']$/.test(before) : operator === ": ";
  const found = restOfLine ?? (mayEndLine ? read(PLAIN_REST_OF_LINE) : null) ?? read(QUOTED_VALUE) ?? read(BARE_VALUE);
  const [, quote = "", value = ""] = found ?? [];
  const span = found?.indices?.[2];
  // The token in the address of a README's badge is meant to be published.
  if (!span || value.length < 4 || before.endsWith("badge.svg?")) return null;
  const isParameter = /[?&;]$/.test(before) || /^--|^_/.test(name);
  const isSetting =
    operator === "="
      ? isUppercase || isParameter || restOfLine !== null
      : restOfLine !== null && !IDENTIFIER.test(value) && !/[,;]$/.test(value);
  return { name, value, span, isQuoted: quote !== "", after: text.charAt(span[1]), isSetting };
}

function isSecretSetting({ name, value, isQuoted, after }: Assignment): boolean {
  if (/^(key|sig|(x-\w+-)?signature)$/i.test(name)) return value.length >= 20 && isGenerated(value);
  const kind = kindOfName(name);
  const isArgument = !isQuoted && /^[A-Za-z_]+[,)]+$/.test(value + after.trim());
  // Constants such as RESET_PASSWORD="reset-password" and STORAGE_KEY="user-settings" name something.
  const isLabel =
    name.toLowerCase().includes(value.toLowerCase().replaceAll("-", "_")) ||
    (/(?<!API|SECRET|PRIVATE|ACCESS)_KEYS?$/i.test(name) && /^[a-z_.:-]+(v?\d)?$/i.test(value));
  return kind !== null && !isArgument && !isLabel && isSecretValue(kind, value);
}

/** In source code and in prose, most of what follows such a name is an expression, a type or a sentence. */
function isSecretInCode({ name, value, isQuoted, after }: Assignment): boolean {
  if (name === "PASS" || /\s/.test(value)) return false;
  if (/(^|\.)keys?$/i.test(name)) return value.length >= 24 && isGenerated(value);
  const kind = kindOfName(name.slice(name.lastIndexOf(".") + 1));
  if (kind === null || kind === "related" || !isSecretValue(kind, value)) return false;
  if (value.length >= 16 && /^[\w.~+/=:-]+$/.test(value) && looksRandom(value)) return !IDENTIFIER.test(value);
  if (isQuoted && isGeneratedWithPunctuation(value)) return true;
  const isMixed = /[A-Za-z]/.test(value) && /\d/.test(value) && !IDENTIFIER.test(value);
  const isLiteral = isQuoted || after.trim() === "";
  return kind === "password" && isLiteral && value.length >= 7 && isMixed && !TEST_PASSWORD.test(value);
}

/** Hexadecimal digits alone are more often a hash. */
function isGenerated(value: string): boolean {
  return /^[\w%+/=-]+$/.test(value) && /[a-z]/.test(value) && /[A-Z]/.test(value) && looksRandom(value);
}

/** Such as Django's secret key. Square brackets and braces are more often those of a pattern or a template. */
function isGeneratedWithPunctuation(value: string): boolean {
  const alternations = value.match(/[A-Za-z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0;
  return value.length >= 16 && alternations >= 3 && /[!#$^&*@]/.test(value) && !/[[\]{}<>|]/.test(value);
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

/**
 * `filter-comments` would let a text switch off its own findings, and `gcp` reads files. The others report a whole address
 * or a whole key, where forms.ts and private-keys.ts find the secret part, also in a text that was cut.
 */
const UNUSED_RULE = /-(filter-comments|gcp|privatekey|basicauth|database-connection-string)$/;
/** An account's id is no secret. The ranges of the other two are not those of the secret, which forms.ts finds. */
const UNUSED_FINDING = /^(AWSAccountID|AWSSecretAccessKey|PackageJSON_xOauthToken)$/;
/** Every token is within such a word. The rules are slow, so they are given only these. */
const CANDIDATE = /(?<![\w+/=.:-])[\w+/=.:-]{20,}/g;

let found: Span[] = [];

const context: SecretLintRuleContext = {
  sharedOptions: {},
  createTranslator: () => (messageId) => ({ message: "", messageId: String(messageId), data: undefined }),
  report({ message, range }): void {
    if (!UNUSED_FINDING.test(message.messageId)) found.push(range);
  },
  ignore(): void {},
};

const handlers = rules
  .filter(({ meta }) => !UNUSED_RULE.test(meta.id))
  .map((rule) => rule.create(context, { enableIDScanRule: true }));

/**
 * Finds providers' tokens with the rules that secretlint recommends. The rules are called directly, because
 * secretlint's engine is asynchronous, and what leaves the worker is filtered in order, as it is sent.
 */
function findProviderTokens(text: string): Span[] {
  const words = [...text.matchAll(CANDIDATE)].filter(([word]) => /[\dA-Z]/.test(word) || /[_-][a-z]{20}/.test(word));
  if (words.length === 0) return [];
  found = [];
  const content = words.map(([word]) => word).join("\n");
  for (const handler of handlers) void handler.file?.({ content, filePath: "text", ext: "" } as SecretLintSourceCode);
  let [index, offset] = [0, 0];
  return found
    .sort((a, b) => a[0] - b[0])
    .flatMap(([start, end]): Span[] => {
      for (let word = words[index]; word; word = words[++index]) {
        const { length } = word[0];
        if (start < offset + length)
          return [[word.index + start - offset, word.index + Math.min(length, end - offset)]];
        offset += length + 1;
      }
      return [];
    });
}
