/** Rewrites the many spellings of a schedule's text to one each, so that its readers need to know only that one. */
import { WEEKDAYS } from "./timing.ts";

const ONES =
  "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(
    " ",
  );
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
/** "second" is left out, because it is a unit too. */
const ORDINALS =
  "first - third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth".split(
    " ",
  );
const NUMBER = new RegExp(
  `\\b(?:(${TENS.join("|")})(?:[ -](${ONES.slice(0, 9).join("|")}))?|(${ONES.join("|")}))\\b`,
  "g",
);

/** Each row is applied to the result of the rows above it. */
const SPELLINGS: readonly (readonly [from: RegExp, to: string])[] = [
  // Ordinals and units
  [/(?<!\d[ -])\bsecond\b(?=,| (?:of|and|[a-z]*day|week|month)\b)/g, "2nd"],
  [/\b([23])0[ -](\d)(?=st|nd|rd|th)/g, "$1$2"],
  [/\b20[ -]second(?= of)/g, "22nd"],
  [/(\d ?)secs\b/g, "$1s"],
  [/(\d ?)wks?\b/g, "$1w"],
  [/\b(?:a )?fortnight\b/g, "2 weeks"],
  [/\b(?:a )?quarter(?: of an)?[ -]hour\b/g, "15 minutes"],
  [/\b(?:a )?half(?: an)?[ -]hour\b/g, "30 minutes"],
  [/\ban? (?=hour and a half)/g, "1 "],
  [/(\d+) (?:(hour|minute)s? and a half|and a half (hour|minute)s)/g, "$1.5 $2$3s"],

  // Times of day
  [/(?:^| )(?:@ ?|at (?:about|around) |around (?=\d\d? ?[:ap]))/g, " at "],
  [/(?<=\d) (?=[ap]m\b)/g, ""],
  [/(?<=\d)[ap]\b/g, "$&m"],
  [/\b(?:12 ?)?(?:noon|midday)\b/g, "noon"],
  [/\b12 ?midnight\b/g, "midnight"],
  [/(?:\bat )?\b(\d\d?) ?o['’ ]?clock\b/g, "at $1"],
  [/\bhalf past\b/g, "30 past"],
  [/\b(?:a )?quarter past\b/g, "15 past"],
  [/\b(\d) past (\d\d?)/g, "$2:0$1"],
  [/\b([0-5]\d) past (\d\d?)/g, "$2:$1"],
  [/\b(\d\d?)\.?([0-5]\d)(?=[ap]m\b)/g, "$1:$2"],
  [/(?<=(?:tomorrow|[a-z]day) )\d\d?h(?:\d\d)?$/g, "at $&"],
  [/(?<=(?:tomorrow|today) )\d\d?\.?\d\d$/g, "at $&"],
  [/\bat (\d\d?)(?:[.h ]|(?<=\d\d))([0-5]\d)(?=$|[ap]m\b| (?!and\b|\d))/g, "at $1:$2"],
  [/\bat (\d\d?)h\b/g, "at $1:00"],
  [/\b(\d+h\d\d)\b/g, "$1m"],
  [/ sharp\b/g, ""],
  [/(?<=\d) in the morning\b/g, "am"],
  [/(?<=\d) in the (?:afternoon|evening)\b/g, "pm"],

  // Punctuation
  [/,(?!\d)|(?<=[a-z]|:\d\d),|(?<=[a-z])\.(?= |$)|(?<=days?)\/(?=[a-z])/g, " "],
  [/ ?& ?/g, " and "],
  [/ +/g, " "],
  [/ - /g, "-"],
  [/^ | $/g, ""],

  // Days
  [/\b(?:tmrw?|tmw|tomm?orr?ow)\b/g, "tomorrow"],
  [/^(?:at )?(?:the )?(?:same|this) time tomorrow$|^tomorrow (?:at )?(?:the )?(?:same|this) time$/g, "in 1 day"],
  [/\b((?:week|day)s?) from (?=today|tomorrow|[a-z]+day(?!-| to | thr))/g, "$1 after "],
  [/\b(?:tonight|tonite)\b/g, "today night"],
  [/\b(?:later )?this (?=morning|afternoon|evening)|\blater today\b ?/g, "today "],
  [/\b(?:work(?:ing)?|business|week) ?day/g, "weekday"],
  [/\bm-f\b/g, "weekdays"],
  [/\bduring (?=week(?:day|end))/g, "on "],
  [/\bweeknight/g, "weekday night"],
  [/\b(?:this |the )?(?:up)?coming\b/g, "this"],

  // Repeats
  [/\b(?:each|once (?:an?|per|every))\b/g, "every"],
  [/\bonce (?=[a-z]+ly\b)/g, ""],
  [/\b(?:daily|everyday)\b/g, "every day"],
  [/\bnightly\b/g, "every night"],
  [/\b(?:bi-?weekly|fortnightly)\b/g, "every 2 weeks"],
  [/\bannually\b/g, "every year"],
  [/\b(hour|week|month|quarter|year)ly\b/g, "every $1"],
  [/\bevery (?:other|alternate)\b/g, "every 2"],
  [/\bevery (\d+)(?:nd|rd|th) (minute|hour|day|week|month)\b(?! of)/g, "every $1 $2"],
  [/\bevery ((?:\d+ )?)(morning|afternoon|evening|night)s?\b/g, "every $1day $2"],
  [/\bevery (?=(?:noon|midnight)\b)/g, "every day at "],
  [/\b(?:except|but not|excluding)(?: for)?\b/g, "except"],
  [/ (?:starting(?: from)?|from) now\b/g, ""],
  [/\b(?:thru|through)\b/g, "to"],
];

/** Takes lower case with single spaces. */
export function standardize(text: string): string {
  const words = text
    .replace(NUMBER, (_, tens?: string, ones?: string, alone?: string) =>
      String((tens ? 10 * TENS.indexOf(tens) + 20 : 0) + ONES.indexOf(ones ?? alone ?? "") + 1),
    )
    .replace(/\b[a-z]{3,}\b/g, (word) => fullWeekday(word) ?? ordinalInDigits(word) ?? word);
  return SPELLINGS.reduce((result, [from, to]) => result.replace(from, to), words).trim();
}

/** A weekday's name may be cut to three letters or more. */
function fullWeekday(word: string): string | undefined {
  const start = word === "weds" ? "wed" : word;
  return WEEKDAYS.map((name) => name.toLowerCase()).find((name) => name.startsWith(start));
}

function ordinalInDigits(word: string): string | undefined {
  const value = word === "thirtieth" ? 30 : ORDINALS.indexOf(word) + 1;
  return value > 0 ? `${value}${word.slice(-2)}` : undefined;
}
