/** The settings that both the CLI and a deployed edge read. The schemas accept values as people paste them. */
import * as v from "valibot";

/** A problem with the set-up. Its message is one sentence with the cause and the fix, and contains no secret. */
export class SetupError extends Error {}

export const NO_MODEL =
  "pi has no model, so messages will wait: use /login in Discord or in pi's terminal, or set a provider's key such as ANTHROPIC_API_KEY.";

/** Spaces and quotes around a value are dropped, and an empty one counts as unset. */
export const pastedText = v.pipe(
  v.optional(v.string("must be text"), ""),
  v.transform(
    (text) =>
      text
        .trim()
        .replace(/^(["'])(.*)\1$/s, "$2")
        .trim() || undefined,
  ),
);

export function textMatching(pattern: RegExp, fix: string): v.GenericSchema<string | undefined> {
  return v.pipe(pastedText, v.optional(v.pipe(v.string(), v.regex(pattern, fix))));
}

export const idList = v.pipe(
  pastedText,
  v.transform((text = "") => text.split(/[\s,;"'[\]]+|<@[!&]?|>/).filter(Boolean)),
  v.array(
    v.pipe(
      v.string(),
      v.check(
        (id) => !/^[\d.]+e\+?\d+$/i.test(id),
        "has an id that lost its digits as a number: copy it again from Discord, and put it in quotes",
      ),
      v.regex(/^\d{1,20}$/, "takes ids, not names: use Copy ID in Discord's developer mode"),
    ),
  ),
);

export const onOrOff = v.pipe(
  textMatching(/^(on|off|true|false|yes|no|1|0)$/i, "must be on or off"),
  v.transform((word) => (word === undefined ? undefined : /^(on|true|yes|1)$/i.test(word))),
);

export const edgeSettingsSchema = v.object({
  DISCORD_BOT_TOKEN: v.pipe(
    pastedText,
    v.transform((token) => token?.replace(/^Bot\s+/i, "")),
    textMatching(/^[!-~]+$/, "is not a token: copy it again from the Bot page of Discord's developer portal"),
  ),
  DISCORD_APPLICATION_ID: textMatching(/^\d{1,20}$/, "must be digits: unset it, and it is looked up with the token"),
  DISCORD_PUBLIC_KEY: textMatching(
    /^[\da-f]{64}$/i,
    "must be 64 hex digits: unset it, and it is looked up with the token",
  ),
  DISCORD_API_URL: v.pipe(
    textMatching(/^https?:\/\/\S+$/, "must be an http or https address, such as https://discord.com/api"),
    v.transform((url = "https://discord.com/api") => url.replace(/(\/v10)?\/*$/, "")),
  ),
  TILLER_ALLOW_USERS: idList,
  TILLER_ALLOW_ROLES: idList,
  TILLER_JOIN_CODE: pastedText,
  TILLER_GATEWAY: v.pipe(
    onOrOff,
    v.transform((isOn = true) => (isOn ? "on" : "off")),
  ),
  TILLER_DISCORD_RATE: v.pipe(
    textMatching(/^[1-9]\d{0,5}$/, "must be a number of calls a second, such as 50"),
    v.transform((calls = "50") => Number(calls)),
  ),
  TILLER_PING_AFTER: v.pipe(
    textMatching(/^\d{1,6} ?s?$/, "must be a number of seconds, such as 60"),
    v.transform((seconds = "60") => Number.parseInt(seconds)),
  ),
  TILLER_TIME_ZONE: v.pipe(
    pastedText,
    v.check((text) => !text || readZone(text) !== undefined, "must be a time zone's name, such as Europe/Berlin"),
    v.transform((text) => text && readZone(text)),
  ),
});
export type EdgeSettings = v.InferOutput<typeof edgeSettingsSchema>;

export function parseSettings<S extends v.ObjectSchema<v.ObjectEntries, undefined>>(
  schema: S,
  source: object,
  nameOf: (key: string) => string = (key) => key,
): v.InferOutput<S> {
  const given = source as Record<string, unknown>;
  const result = v.safeParse(schema, Object.fromEntries(Object.keys(schema.entries).map((key) => [key, given[key]])));
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new SetupError(`${nameOf(String(issue.path?.[0].key))} ${issue.message}.`);
}

/** Intl still reports these zones by names that IANA has replaced. */
const RENAMED: Readonly<Record<string, string>> = {
  "America/Buenos_Aires": "America/Argentina/Buenos_Aires",
  "America/Godthab": "America/Nuuk",
  "Asia/Calcutta": "Asia/Kolkata",
  "Asia/Katmandu": "Asia/Kathmandu",
  "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh",
  "Europe/Kiev": "Europe/Kyiv",
};

/** Returns the zone's IANA name. Abbreviations are refused, because CST, for one, names zones on three continents. */
export function readZone(text: string): string | undefined {
  const name = text.trim().replace(/\s+/g, "_");
  if (/^(?:etc\/)?(?:utc|gmt)$/i.test(name)) return "UTC";
  if (!name.includes("/")) return undefined;
  try {
    const { timeZone } = new Intl.DateTimeFormat("en-US", { timeZone: name }).resolvedOptions();
    return RENAMED[timeZone] ?? timeZone;
  } catch {
    return undefined;
  }
}

/** The machine's time zone, or UTC if that has no name. */
export function localZone(): string {
  return readZone(new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "") ?? "UTC";
}
