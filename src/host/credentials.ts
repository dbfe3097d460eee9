/** Recognises credentials in text, by their form. */

/**
 * The part of a URL before the host, if it has a password, or a name so long that it is an access token. A plain user's
 * name, as in `postgres://app@localhost`, is not a credential.
 */
const URL_CREDENTIAL = /(?<=:\/\/)([^/\s@:]*:[^/\s]+|[^/\s@:]{20,})@/g;
const OTHER_CREDENTIAL =
  /-----BEGIN |\b(sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA)[\w-]{12,}|[?&; ](password|pwd|\w*token|\w*key|\w*secret)=[^&;\s$]|Authorization: /i;

export function hasCredential(text: string): boolean {
  return withoutCredential(text) !== text || OTHER_CREDENTIAL.test(text);
}

export function withoutCredential(url: string): string {
  return url.replace(URL_CREDENTIAL, "");
}
