/** Judges one named value, such as an environment variable or a field of a file: is it a secret, or ordinary? */

/** Names are compared in the form API_KEY, however they are written. */
const PASSWORD = "PASSW(?:OR)?D|PASSPHRASE|PASSCODE|(?<!BY|COM|SUR|OVER|ASK)PASS|_PWD?|SECRET";
const TOKEN = "(?<!MON|HOT|TUR)KEY|TOKEN|(?:^|_)PAT";
const ENDS_IN_PASSWORD = new RegExp(`(?:${PASSWORD})$`);
const ENDS_IN_TOKEN = new RegExp(
  `(?:${TOKEN}|KEY_BASE|CREDENTIALS?|(?:^|_)(?:AUTH|AUTHORIZATION|JWT|COOKIE|SALT|PEPPER|MNEMONIC))$|^(?:ACCESS|REFRESH)$`,
);
const HAS_SECRET_WORD = new RegExp(`(?:${PASSWORD}|${TOKEN})(?:_|\\d)|(?:KEYS|SECRETS)$`);
const RELATED =
  /KEY(?!CLOAK|BOARD|MAP|RING|WORD|TIMEOUT)|TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|(CUSTOM|EXTRA|OTLP\w*)_HEADERS|(^|_)(AUTH|PAT|PASS|DSN|JWT)(_|$)|_PWD(_|$)/;
/** A name that ends like this is a setting about a secret, such as where it is kept or how long it lasts. */
const ENDS_IN_SETTING =
  /_(NAME|ID|PATH|FILE|FILENAME|DIR|URL|URI|HOST|PORT|ENDPOINT|ISSUER|AUDIENCE|REALM|REGION|ARN|TTL|TIMEOUT|EXPIRY|EXPIRES|EXPIRATION|LIFETIME|IN|AT|LENGTH|SIZE|LIMIT|COUNT|ROUNDS|ALGORITHM|ALG|PROVIDER|BACKEND|STORE|DOMAIN|MODE|TYPE|FORMAT|HEADER|PREFIX|SUFFIX|FIELD|PARAM|LABEL|ALIAS|POLICY|REGEX|PATTERN|MESSAGE|SCOPES?|VERSION|HASH|ENV|VAR|COMMAND|CMD|USER|USERNAME|EMAIL|ENABLED|REQUIRED|SECONDS|MINUTES|HOURS|DAYS|MS)$/;
/** These keys are meant to be published, or are a hash. */
const PUBLIC_NAME = /(^|_)(PUBLIC|PUBLISHABLE|PUB|SITE|CACHE|IDEMPOTENCY)_?KEY/;
/** These mostly identify something, but some services call a credential so. */
const IDENTIFYING_NAME =
  /(^|_)((HOST|SORT|PARTITION|FOREIGN|ROUTING|PROJECT|OBJECT|QUERY)_KEY|(PAGE|NEXT|BOS|EOS|PAD|UNK)_TOKEN)$/;

const PLACEHOLDER_WORDS = new Set(
  `password passwd pass pwd secret token mypassword mysecret example sample dummy fake test testing none null undefined
  true false empty unset required optional string boolean number default disabled enabled redacted hidden placeholder todo
  development production staging local localhost admin root user username guest postgres postgresql mysql mariadb redis
  mongo mongodb rabbitmq minioadmin ollama lm-studio not-needed x-oauth-basic include same-origin`.split(/\s+/),
);
const PLACEHOLDER_FORM =
  /^(your|insert|enter|replace|put)[-_ ]|[-_ ]here$|^change[-_ ]?(me|it|this)[a-z_ -]*$|^(?<repeated>.)\k<repeated>*$|^([a-z]+[-_])*x{4,}$|\*{3}|\.{3}|…|^<.*>$|^\[.*\]$|\[hidden|^[~^]?v?\d+\.\d+\.\d+(-[a-z.\d]{1,12})?$/i;
/** What tests and examples use in place of a secret, and where a package comes from. */
const STAND_IN =
  /^(sk-)?(test|fake|dummy|mock|example|sample|(in)?valid|expired|access|your)([-_]?(api|access|auth|refresh|jwt|key|token|secret|password))+(goeshere|here)?$|^[a-z_-]*change[-_]((me|it|this)[-_])?in[-_]prod(uction)?$|^(npm|workspace|catalog):/i;
/** A variable, a template's field, or a command that prints the secret. */
const REFERENCE =
  /^\$[{(]|\$\{\w[^}]*\}|\$\(\w+[ )]|^\{\{|\{\{.*\}\}|^#?\{\w*\}$|^\$([A-Za-z_]+|[A-Z_][A-Z\d_]*)$|^%\(?\w+[%)]?s?$|^([A-Z]+_)+(KEY|TOKEN|SECRET|PASS|PASSWORD|PAT)$|^!\S+ /;
const ADDRESS = /^(jdbc:)?[a-z][a-z\d+.-]*:\/\//i;

/**
 * - `password`: a person may have chosen the value, so even a short word counts.
 * - `token`: the value was generated.
 * - `related`: the name mentions a secret, but the value is one only if it looks random.
 */
type NameKind = "password" | "token" | "related";

function normalize(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z\d]+/g, "_")
    .toUpperCase();
}

export function kindOfName(written: string): NameKind | null {
  const name = normalize(written);
  if (PUBLIC_NAME.test(name)) return null;
  if (IDENTIFYING_NAME.test(name)) return "related";
  if (ENDS_IN_PASSWORD.test(name)) return "password";
  if (ENDS_IN_TOKEN.test(name) || (HAS_SECRET_WORD.test(name) && !ENDS_IN_SETTING.test(name))) return "token";
  return RELATED.test(name) ? "related" : null;
}

/** Whether the characters seem to be generated, unlike those of words, identifiers, dates and versions. */
export function looksRandom(text: string): boolean {
  const parts = text.split(/[^A-Za-z\d]+/);
  const longest = parts.reduce((most, { length }) => Math.max(most, length), 0);
  if (longest < 8 || /\s/.test(text)) return false;
  const inWords = (text.match(/[A-Z]?[a-z]{3,}|[A-Z]{4,}/g) ?? []).join("").length / parts.join("").length;
  const alternations = text.match(/[A-Za-z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0;
  if (alternations >= 6 || (alternations >= 3 && inWords < 0.7)) return true;
  return longest >= 12 && inWords < 0.5 && /[a-z]/.test(text) && /[A-Z]/.test(text);
}

/** A value that only stands for a secret, or says where it is. */
export function isPlaceholder(value: string): boolean {
  return (
    PLACEHOLDER_WORDS.has(value.toLowerCase()) ||
    [PLACEHOLDER_FORM, STAND_IN, REFERENCE].some((form) => form.test(value))
  );
}

export function isAddress(value: string): boolean {
  return ADDRESS.test(value);
}

/** A key in base64 can start with a slash too. */
function isPath(value: string): boolean {
  if (!/^(~|\.{0,2}|\$\w+)\//.test(value)) return false;
  if (!/^\/[A-Za-z\d+/]{19,}=*$/.test(value)) return true;
  const startsWithFolder = /^\/([a-z]{3,}|Users|Library|Volumes|Applications|System)\//.test(value);
  return startsWithFolder && !(value.length === 40 && looksRandom(value));
}

/** Whether all of the value is a secret. An address is not: only a part of it can be. */
export function isSecretValue(kind: NameKind, value: string): boolean {
  if (isPlaceholder(value) || isPath(value) || isAddress(value) || /^\d{1,5}[a-z]{0,2}$/.test(value)) return false;
  switch (kind) {
    case "password":
      return value.length >= 4;
    case "token":
      return value.length >= (/^[a-z_.-]*$|^\d*$/i.test(value) ? 12 : 8);
    case "related":
      return value.length >= 16 && looksRandom(value);
  }
}

/** In an env file, a generated value is a secret under any name, unless it is a hash or an identifier. */
export function isUnnamedSecret(name: string, value: string): boolean {
  const identifies =
    /(^|_)(ID|UUID|SID|COMMIT|SHA\d*|REV|REVISION|VERSION|RELEASE|HASH|DIGEST|CHECKSUM|TAG|PUBLIC)(_|$)/;
  if (identifies.test(normalize(name)) || PUBLIC_NAME.test(normalize(name)) || /^[\da-f]{40}$/.test(value))
    return false;
  return /^[\w+/=-]{20,}$/.test(value) && /[A-Za-z\d]{16}/.test(value) && !isPath(value) && looksRandom(value);
}
