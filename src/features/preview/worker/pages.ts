/** What the proxy itself answers, in place of the app. */
import { STATUS_CODES } from "node:http";

/** The page that a link opens. The proxy keeps this one path for itself. */
export const ENTRY_PATH = "/.tiller-preview";

export interface Page {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

const HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff", "x-frame-options": "DENY" };

function text(status: number, body: string): Page {
  return { status, headers: { ...HEADERS, "content-type": "text/plain; charset=utf-8" }, body: `${body}\n` };
}

export const pages = {
  /**
   * The secret is the link's fragment, which a browser sends to nobody. So it is in no tunnel's log and no `Referer`,
   * and a program that only fetches the link, as Discord may, gets nothing.
   */
  entry: {
    status: 200,
    headers: { ...HEADERS, "content-type": "text/html; charset=utf-8", "cross-origin-opener-policy": "same-origin" },
    body: `<!doctype html>
<meta name="viewport" content="width=device-width">
<title>Preview</title>
<p id="state">Opening the preview…</p>
<script type="module">
  const secret = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  addEventListener("hashchange", () => location.reload());
  const response = await fetch(location.pathname, { method: "POST", body: secret }).catch(() => null);
  if (response?.ok) location.replace("/");
  else document.getElementById("state").textContent = (await response?.text()) ?? "The preview has ended.";
</script>
`,
  },
  admitted: (cookie: string): Page => ({ status: 200, headers: { ...HEADERS, "set-cookie": cookie }, body: "" }),
  noAccess: text(
    403,
    "This preview needs a link that has not expired. Open the link from Discord in this browser, or use /preview in the thread to get a new one.",
  ),
  otherPage: text(403, "Another page cannot use this preview."),
  serviceWorker: text(403, "A preview cannot have a service worker, which could read the links that are opened later."),
  unreachable: (port: number): Page =>
    text(502, `The server on port ${port} did not answer over HTTP. If it is restarting, reload this page.`),
} as const;

/** For the answer to a WebSocket's handshake, which Node leaves to be written to the socket. */
export function toRawResponse({ status, headers, body }: Page): string {
  const all = { ...headers, connection: "close", "content-length": Buffer.byteLength(body) };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join("")}\r\n${body}`;
}
