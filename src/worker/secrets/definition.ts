/** What counts as a secret. The filter on the way to a thread hides these, and the sandbox keeps them from commands. */
import { findByForm } from "./forms.ts";
import { isAddress, isSecretValue, isUnnamedSecret, kindOfName, looksRandom } from "./values.ts";

/**
 * The part of a URL before the host, if it has a password, or a name so long that it is an access token. A plain user's
 * name, as in `postgres://app@localhost`, is not a credential.
 */
const URL_CREDENTIAL = /(?<=:\/\/)([^/\s@:]*:[^/\s]+|[^/\s@:]{20,})@/g;
/** These introduce a credential, however weak it is. */
const CREDENTIAL_SYNTAX =
  /-----BEGIN |\b(sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA)[\w-]{12,}|[?&; ](password|pwd|\w*token|\w*key|\w*secret)=[^&;\s$]|Authorization: /i;
/** A name such as AUTH_URL or JWT_ISSUER says where a service is. The address of a webhook is itself a secret. */
const ADDRESS_NAME = /^(?!.*(WEBHOOK|SECRET|DSN)).*_(URL|URI|HOST|PORT|ENDPOINT|ISSUER|REALM)$/i;

/** The parts of a named value that are secrets. A value from an env file can be one without a name that says so. */
export function secretsIn(name: string, written: string, isFromEnvFile: boolean = false): string[] {
  const value = written.trim().replace(/^(Bearer|Basic|Bot|token) +(?=\S+$)/i, "");
  const kind = kindOfName(name);
  const parts = findByForm(value).map(([start, end]) => value.slice(start, end));
  if (isAddress(value)) {
    const segments = value.split(/[/?&=#]/).slice(3);
    const isToken = (segment: string): boolean =>
      segment.length >= 16 && /^[\w-]+$/.test(segment) && (looksRandom(segment) || /\d/.test(segment));
    const isSecretAddress = kind !== null && !ADDRESS_NAME.test(name);
    return [
      ...parts,
      ...segments.filter((each) => (isSecretAddress ? isToken(each) : isFromEnvFile && isUnnamedSecret("", each))),
    ];
  }
  // A key file or a JSON document also has text that is no secret, such as the line that begins a key.
  if (parts.length > 0 && /^\{|-----BEGIN /.test(value)) return parts;
  const isWhole = (kind !== null && isSecretValue(kind, value)) || (isFromEnvFile && isUnnamedSecret(name, value));
  return isWhole ? [value, ...parts] : parts;
}

/**
 * Whether a sandbox must not get the variable. This is true of every variable that has something to hide, and also of
 * one with a weak value, such as the password "postgres", which stays readable in a thread because it is an ordinary word.
 */
export function isSecretVariable(name: string, value: string): boolean {
  const isLocation = ADDRESS_NAME.test(name) && !/[\w-]{24,}/.test(value);
  return (kindOfName(name) !== null && !isLocation) || hasCredential(value) || secretsIn(name, value).length > 0;
}

export function hasCredential(text: string): boolean {
  return withoutCredential(text) !== text || CREDENTIAL_SYNTAX.test(text) || findByForm(text).length > 0;
}

export function withoutCredential(url: string): string {
  return url.replace(URL_CREDENTIAL, "");
}
