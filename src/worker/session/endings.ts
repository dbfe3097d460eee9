/**
 * The one classification of how a run ended, with the sentence that the thread shows for each way. A provider's error
 * is only text, which is often an HTTP status followed by JSON or by a web page.
 */
import type { FailureReason, RunOutcome } from "../../protocol/events.ts";
import { type AssistantMessage, textOf } from "./recorded-events.ts";

type Failure = Extract<RunOutcome, { kind: "failed" }>;

/** A provider that asks for a longer wait than this is not retried by pi: the thread pauses instead. */
const LONGEST_RETRY_MS = 60_000;

const SENTENCES: Readonly<Record<FailureReason, string>> = {
  empty: "The model ended its turn without saying anything.",
  "cut-off": "The model reached its limit on output, so its answer is incomplete.",
  unfinished: "The run ended before the model had answered.",
  login: "pi has no valid login for this model. The bot's owner can use /login, or pick another model with /model.",
  billing: "The account has no credit or quota left. Add some, or pick another model with /model.",
  "usage-limit": "The model's usage limit is reached.",
  "rate-limit": "The provider is limiting requests. Wait a moment.",
  server: "The provider has a fault or is overloaded. Wait a moment, or pick another model with /model.",
  network: "The machine could not reach the provider, or lost the connection. Check its network.",
  model: "The provider does not offer this model to this account. Pick another with /model.",
  "too-long": "The conversation is too large for the model. Use /compact, or go on without its latest part.",
  refused: "The provider refused something in the conversation, and will probably refuse it again.",
  unknown: "The request to the model failed.",
};

/** Providers have no common error format, so the first pattern that matches an error's text decides. */
const PATTERNS: readonly (readonly [FailureReason, RegExp])[] = [
  [
    "too-long",
    /^\D{0,40}413\b|(prompt|input|request)( is)?.too.(long|large)|context.(length|window|size)|maximum context/i,
  ],
  ["usage-limit", /usage.?limit|(daily|weekly|monthly|hour|session|today's)\b.{0,30}(limit|allowance)|hit your limit/i],
  // Z.ai's text is in Chinese, and 1308 is its code.
  ["usage-limit", /limit.{0,80}per.(day|week|month)|"code"\s*:\s*"?1308\b/i],
  [
    "billing",
    /^\D{0,40}402\b|insufficient.(quota|credit|funds|balance)|credit balance|billing|out of (budget|credit)/i,
  ],
  // These often come with status 400 or 403. The Chinese means "insufficient balance".
  [
    "billing",
    /extra.usage|payment (required|method)|spend(ing)?.(limit|cap)|budget.{0,20}exceeded|exceeded.{0,20}budget|(more|no|enough|any|purchase) credits|credits?.{0,20}(exhausted|depleted)|arrear|overdue|subscription.{0,20}(expired|inactive)|余额不足/i,
  ],
  ["rate-limit", /^\D{0,40}429\b|rate.?limit|too many requests|throttl|quota|resource.?exhausted|retry delay/i],
  ["too-long", /token.{0,40}exceed|exceed.{0,30}(token|length)|maximum prompt|reduce the length|too many tokens/i],
  ["server", /^\D{0,40}5\d\d\b(?! ?ms)/],
  ["refused", /moderation|flagged/i],
  ["login", /^\D{0,40}40[13]\b|api.?key|unauthori[sz]ed|authenticat|oauth|refresh token|\/login|credentials/i],
  ["login", /(organi[sz]ation|account|workspace).{0,20}(disabled|suspended|deactivated)/i],
  ["model", /(invalid|not a valid|unsupported) model|must be verified|(location|region|country).{0,30}not supported/i],
  ["model", /^\D{0,40}404\b|model.{0,60}(not.found|not exist|not (available|supported)|deprecated)|unknown model/i],
  ["server", /overloaded|server.?error|internal.?error|unavailable|at capacity/i],
  [
    "refused",
    /^\D{0,40}4(00|15|22)\b|invalid.request|content.?(filter|policy)|refus(al|ed to)|safety|sensitive|prohibited/i,
  ],
  ["network", /connection|network|fetch failed|socket|time(d.)?out|terminated|stream (ended|closed)/i],
  ["network", /\bE(CONN|NET|HOST|TIMEDOUT|PIPE|NOTFOUND|AI_)/],
];

const MAY_BE_A_LIMIT: readonly FailureReason[] = ["usage-limit", "billing", "rate-limit", "unknown"];

function failure(reason: FailureReason): Failure {
  return { kind: "failed", reason, cause: SENTENCES[reason] };
}

/** The wording only chooses the notice and the time to wait. It never decides whether a message was read. */
export function classifyError(text: string, now: number): Failure {
  const matched = PATTERNS.find(([, pattern]) => pattern.test(text))?.[0] ?? "unknown";
  const waitMs = MAY_BE_A_LIMIT.includes(matched) ? waitMsOf(text, now) : undefined;
  // A rate limit's text often points to the provider's billing page, but waiting does not restore credit.
  const afterShortWait = matched === "billing" ? "rate-limit" : matched;
  const reason = waitMs === undefined ? matched : waitMs > LONGEST_RETRY_MS ? "usage-limit" : afterShortWait;
  const detail = describeProviderError(text);
  return { ...failure(reason), waitMs, cause: SENTENCES[reason] + (detail && ` The error was: ${detail}`) };
}

export function isUsageLimit({ stopReason, errorMessage = "" }: AssistantMessage, now: number): boolean {
  return stopReason === "error" && classifyError(errorMessage, now).reason === "usage-limit";
}

interface RunFacts {
  readonly wasAborted: boolean;
  readonly lastReply: AssistantMessage | null;
  /** The last tool call's result was posted in the thread, so it can stand for an answer. */
  readonly hasPostedResult: boolean;
}

export function classifyRun({ wasAborted, lastReply, hasPostedResult }: RunFacts, now: number): RunOutcome {
  // At a usage limit, the abort is our own: it keeps pi from retrying.
  if (wasAborted && !(lastReply && isUsageLimit(lastReply, now))) return { kind: "stopped" };
  if (!lastReply) return failure("unfinished");
  switch (lastReply.stopReason) {
    case "stop":
      return textOf(lastReply) !== "" || hasPostedResult ? { kind: "done" } : failure("empty");
    case "length":
      return failure("cut-off");
    case "toolUse":
      return hasPostedResult ? { kind: "done" } : failure("unfinished");
    case "pending":
    case "deferred":
      return failure("unfinished");
    case "aborted":
      return { kind: "stopped" };
    case "error":
      return classifyError(lastReply.errorMessage ?? "", now);
  }
}

/** The cause with which a message fails when pi refuses to start a run with it, or cannot compact for it. */
export function describeRejection(text: string): string {
  const [, providerError] = /summarization failed: ([^]+)/i.exec(text) ?? [];
  if (providerError) return classifyError(providerError, Date.now()).cause;
  return /\/login/.test(text) ? SENTENCES.login : text;
}

const UNIT_MS = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 } as const;
const DURATION =
  /(\d+(?:\.\d+)?)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|weeks?)(?![a-z])/gi;
const WAIT =
  /(?:again|retry|resets?|wait|available|requested)[\w\s"]{0,12}?[\s:"~]+((?:\d[\d.]*\s*[a-z]+[\s,]*(?:and\s)?)+)/i;
const SECONDS = /(?:retry.after|resets?.in.seconds)["':\s]+(\d+)(?![\d-])/i;
const MOMENT =
  /(?:reset|again|until|retry.after|access|limit reached)\D{0,20}(\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d| UTC)|\d\d \w{3} \d{4} [\d:]+ GMT|\d{10}(?:\d{3})?\b)/i;

/** How long the provider asks to wait. A time of day without a date and a zone is not understood. */
function waitMsOf(error: string, now: number): number | undefined {
  const text = error
    .replace(/\ban? (?=minute|hour|day|week)/gi, "1 ")
    .replace(/(?<=\d),(?=\d{3}\b)/g, "")
    .replace(/(?<=\d) at (?=\d)/g, " ");
  const parts = [...(WAIT.exec(text)?.[1] ?? "").matchAll(DURATION)].map(([, amount, name = ""]) => {
    const unit = (name === "ms" ? name : name.charAt(0).toLowerCase()) as keyof typeof UNIT_MS;
    return Number(amount) * UNIT_MS[unit];
  });
  const moment = MOMENT.exec(text)?.[1] ?? "";
  const at = /^\d+$/.test(moment) ? Number(moment.padEnd(13, "0")) : Date.parse(moment);
  const candidates = [parts.reduce((sum, ms) => sum + ms, 0), Number(SECONDS.exec(text)?.[1]) * 1000, at - now];
  const waitMs = candidates.find((ms) => ms > 0 && ms < 366 * UNIT_MS.d);
  return waitMs && Math.ceil(waitMs);
}

/** The error's own sentence, without the JSON or HTML around it. */
export function describeProviderError(text: string): string {
  const status = /^\D{0,40}?\b([45]\d\d)\b/.exec(text)?.[1];
  const [, quoted] =
    /"(?:message|msg|error|detail)"\s*:\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-f]{4})*")/iu.exec(text) ?? [];
  // Some providers put the JSON of another into their message.
  const inner = quoted
    ? describeProviderError(JSON.parse(quoted) as string)
    : /<title>(.*?)<\/title>/is.exec(text)?.[1];
  if (inner !== undefined) return status && !inner.includes(status) ? `${inner} (${status})` : inner;
  // pi's own advice names files on the machine, which the person cannot open.
  const words = text.replace(/\s*(Use \/login[^]*|[{<][^]*[}>]\s*$)/, "");
  return words.replace(/\s+/g, " ").trim();
}
