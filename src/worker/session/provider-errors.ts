/** Reads the text of a provider's error, which is often an HTTP status followed by JSON or by a web page. */

const UNIT_MS = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 } as const;
const DURATION =
  /(\d+(?:\.\d+)?)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|weeks?)(?![a-z])/gi;
const WAIT =
  /(?:again|retry|resets?|wait|available|requested)[\w\s"]{0,12}?[\s:"~]+((?:\d[\d.]*\s*[a-z]+[\s,]*(?:and\s)?)+)/i;
const SECONDS = /(?:retry.after|resets?.in.seconds)["':\s]+(\d+)(?![\d-])/i;
const MOMENT =
  /(?:reset|again|until|retry.after|access|limit reached)\D{0,20}(\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d| UTC)|\d\d \w{3} \d{4} [\d:]+ GMT|\d{10}(?:\d{3})?\b)/i;

/** How long the provider asks to wait. A time of day without a date and a zone is not understood. */
export function waitMsOf(error: string, now: number): number | undefined {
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
