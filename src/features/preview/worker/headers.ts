/** Decides which requests come from the preview's own pages, and how headers change on their way through the proxy. */
import type { IncomingHttpHeaders } from "node:http";
import { cookiesForApp, cookiesForBrowser } from "./cookies.ts";

export interface Site {
  readonly previewId: string;
  /** The port on which the app listens. */
  readonly port: number;
  /** The origin of the tunnel, which may or may not pass on the `Host` that the browser sent. */
  readonly tunnelOrigin: string | null;
}

function isOwn(address: string, { host }: IncomingHttpHeaders, { tunnelOrigin }: Site): boolean {
  const url = URL.parse(address);
  return url !== null && (url.host === host || url.origin === tunnelOrigin);
}

/**
 * Whether another page has made the request, which a browser may send with the preview's cookie. Another page may only
 * open the preview as a link does, because it cannot read the result.
 */
export function isFromOtherPage(method: string, headers: IncomingHttpHeaders, site: Site): boolean {
  const { "sec-fetch-site": relation, "sec-fetch-dest": destination, origin, referer, accept = "" } = headers;
  if (relation === "same-origin" || relation === "none") return false;
  if (relation !== undefined) return !(method === "GET" && destination === "document");
  // Browsers send no Sec-Fetch headers over plain HTTP to another machine, and not all do for a WebSocket.
  if (origin !== undefined) return !isOwn(origin, headers, site);
  return (
    referer !== undefined && !isOwn(referer, headers, site) && !(method === "GET" && accept.startsWith("text/html"))
  );
}

/** Development servers refuse a host or an origin that they do not know, so the request looks like one to `localhost`. */
export function headersForApp(headers: IncomingHttpHeaders, site: Site): IncomingHttpHeaders {
  const host = `localhost:${site.port}`;
  const { cookie, origin, referer, ...rest } = headers;
  const kept = Object.entries(rest).filter(([name]) => !/^(forwarded$|x-forwarded-)/.test(name));
  const cookies = cookiesForApp(site.previewId, cookie);
  const page = referer !== undefined && isOwn(referer, headers, site) ? new URL(referer) : null;
  return {
    ...Object.fromEntries(kept),
    host,
    ...(cookies !== "" && { cookie: cookies }),
    ...(origin !== undefined && { origin: `http://${host}` }),
    ...(page && { referer: `http://${host}${page.pathname}${page.search}` }),
  };
}

/** These would let other pages read a cached response, let a tunnel cache it, or affect all previews on the same host. */
const DROPPED =
  /^(access-control-.*|(.*-)?cdn-cache-control|surrogate-control|clear-site-data|strict-transport-security|alt-svc)$/;

export function headersForBrowser(headers: IncomingHttpHeaders, site: Site, now: number): IncomingHttpHeaders {
  const { "set-cookie": cookies = [], "cache-control": caching = "", location } = headers;
  const directives = caching.split(/\s*,\s*/).filter((each) => !/^(public|private|s-maxage=.*|)$/i.test(each));
  return {
    ...Object.fromEntries(Object.entries(headers).filter(([name]) => !DROPPED.test(name))),
    "set-cookie": cookies.flatMap((cookie) => cookiesForBrowser(site.previewId, cookie, now)),
    "cache-control": ["private", ...directives].join(", "),
    "cross-origin-resource-policy": "same-origin",
    "x-frame-options": headers["x-frame-options"] ?? "SAMEORIGIN",
    ...(location !== undefined && { location: withoutAppOrigin(location, site.port) }),
  };
}

/** The app believes that it is at `localhost`, where the browser cannot reach it. */
function withoutAppOrigin(location: string, port: number): string {
  const url = URL.parse(location.startsWith("//") ? `http:${location}` : location);
  const isLocal = ["localhost", "127.0.0.1", "[::1]", "0.0.0.0", "[::]"].includes(url?.hostname ?? "");
  if (!url || !isLocal || Number(url.port || 80) !== port) return location;
  // A path that starts with two slashes would be read as another host.
  return `${url.pathname.startsWith("//") ? "/." : ""}${url.pathname}${url.search}${url.hash}`;
}
