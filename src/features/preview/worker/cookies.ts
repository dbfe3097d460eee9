/**
 * Keeps the cookies of previews apart. A browser sends a host's cookies to all of its ports, and a tunnel may give every
 * preview the same host. So the proxy's own cookie, and each HttpOnly cookie of the app, has the preview's id in its
 * name. Scripts cannot see an HttpOnly cookie, so the app cannot notice the new name.
 */

const PREFIX = "tiller-preview-";
/** A renamed cookie outlives its preview, and a host that had too many would refuse every request. */
const LONGEST_SECONDS = 24 * 3600;

function accessName(previewId: string): string {
  return PREFIX + previewId;
}

function appPrefix(previewId: string): string {
  return `${accessName(previewId)}.`;
}

function split(text: string): string[] {
  return text
    .split(";")
    .map((part) => part.trim())
    .filter(Boolean);
}

function nameOf(pair: string): string {
  return pair.replace(/\s*=.*/s, "");
}

/** The `Set-Cookie` value that admits a browser. */
export function accessCookie(previewId: string, value: string, seconds: number, isSecure: boolean): string {
  const attributes = `Path=/; Max-Age=${seconds}; HttpOnly; SameSite=Lax${isSecure ? "; Secure" : ""}`;
  return `${accessName(previewId)}=${value}; ${attributes}`;
}

/** There are several if a script has set a cookie of the same name for another path. */
export function accessValues(previewId: string, header: string = ""): string[] {
  const start = `${accessName(previewId)}=`;
  return split(header).flatMap((pair) => (pair.startsWith(start) ? pair.slice(start.length) : []));
}

/** The `Cookie` header that the app gets: its own cookies under their own names, and nothing of tiller's or another preview's. */
export function cookiesForApp(previewId: string, header: string = ""): string {
  const [pairs, prefix] = [split(header), appPrefix(previewId)];
  const own = pairs.flatMap((pair) => (pair.startsWith(prefix) ? pair.slice(prefix.length) : []));
  const ownNames = own.map(nameOf);
  return [...own, ...pairs.filter((pair) => !pair.startsWith(PREFIX) && !ownNames.includes(nameOf(pair)))].join("; ");
}

/** The `Set-Cookie` values that the browser gets for one of the app's. */
export function cookiesForBrowser(previewId: string, setCookie: string, now: number): string[] {
  const [first = "", ...rest] = setCookie.split(";");
  const pair = first.trim();
  // A browser sends a cookie with no name as its value alone, which could then pass for any other cookie.
  if (!/^[^=]+=/.test(pair)) return [];
  const attributes = split(rest.join(";")).filter((each) => !/^domain\s*(=|$)/i.test(each));
  const timeless = attributes.filter((each) => !/^(max-age|expires)\s*(=|$)/i.test(each));
  const renamed = (text: string, seconds: number): string =>
    [appPrefix(previewId) + text, ...timeless, `Max-Age=${seconds}`].join("; ");
  if (attributes.some((each) => /^httponly\s*(=|$)/i.test(each))) return [renamed(pair, secondsLeft(attributes, now))];
  if (pair.startsWith(PREFIX)) return [];
  // This replaces an HttpOnly cookie of the same name. Many apps leave that attribute out when they delete a cookie.
  return [[pair, ...attributes].join("; "), renamed(`${nameOf(pair)}=`, 0)];
}

function secondsLeft(attributes: readonly string[], now: number): number {
  const valueOf = (pattern: RegExp): string | undefined =>
    attributes.map((each) => pattern.exec(each)?.[1]).findLast((value) => value !== undefined);
  const seconds = Number(
    valueOf(/^max-age\s*=\s*(-?\d+)$/i) ?? (Date.parse(valueOf(/^expires\s*=(.*)/i) ?? "") - now) / 1000,
  );
  return Number.isNaN(seconds) ? LONGEST_SECONDS : Math.max(0, Math.min(LONGEST_SECONDS, Math.ceil(seconds)));
}
