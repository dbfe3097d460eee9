import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { readSettings } from "../../../src/cli/settings.ts";
import { portsToAnnounce } from "../../../src/features/preview/worker/announcements.ts";
import { cookiesForApp, cookiesForBrowser } from "../../../src/features/preview/worker/cookies.ts";
import { headersForBrowser, isFromOtherPage } from "../../../src/features/preview/worker/headers.ts";
import { findOrigin, trustedPath } from "../../../src/features/preview/worker/tunnel-command.ts";
import { parseLsof } from "../../../src/features/processes/worker/listeners.ts";

const site = { previewId: "aa", port: 3000, tunnelOrigin: "https://laptop.invalid:4001" };

test("a request counts as another page's unless it is the preview's own, or opens it as a link does", () => {
  const other = "https://laptop.invalid:4002";
  for (const [method, headers, expected] of [
    ["GET", {}, false],
    ["POST", { "sec-fetch-site": "same-origin", origin: "null" }, false],
    ["GET", { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" }, false],
    ["POST", { "sec-fetch-site": "same-site", "sec-fetch-dest": "document" }, true],
    ["GET", { "sec-fetch-site": "same-site", "sec-fetch-dest": "iframe" }, true],
    ["GET", { "sec-fetch-site": "same-site", "sec-fetch-dest": "script" }, true],
    ["GET", { origin: site.tunnelOrigin }, false],
    ["GET", { origin: "http://127.0.0.1:4001" }, false],
    ["GET", { origin: other }, true],
    ["GET", { origin: "null" }, true],
    ["GET", { referer: `${other}/`, accept: "*/*" }, true],
    ["GET", { referer: `${other}/`, accept: "text/html,*/*" }, false],
  ])
    assert.equal(
      isFromOtherPage(method, { host: "127.0.0.1:4001", ...headers }, site),
      expected,
      JSON.stringify(headers),
    );
});

test("the app gets its own cookies, and none of tiller's or of another preview", () => {
  const header =
    "tiller-preview-aa=s; tiller-preview-bb=t; tiller-preview-bb.sid=b; sid=x; tiller-preview-aa.sid=a=; theme=dark";
  assert.equal(cookiesForApp("aa", header), "sid=a=; theme=dark");
});

test("an app's cookie stays within its preview", () => {
  for (const [given, expected] of [
    ["sid=1; Domain=localhost; httponly", ["tiller-preview-aa.sid=1; httponly; Max-Age=86400"]],
    ["sid=1; HttpOnly; Max-Age=60", ["tiller-preview-aa.sid=1; HttpOnly; Max-Age=60"]],
    ["sid=; HttpOnly; Expires=Thu, 01 Jan 1970 00:00:00 GMT", ["tiller-preview-aa.sid=; HttpOnly; Max-Age=0"]],
    ["a=1; Path=/x; Domain=.invalid", ["a=1; Path=/x", "tiller-preview-aa.a=; Path=/x; Max-Age=0"]],
    ["tiller-preview-bb=1", []],
    ["=tiller-preview-bb=1", []],
    ["tiller-preview-bb=1; HttpOnly", ["tiller-preview-aa.tiller-preview-bb=1; HttpOnly; Max-Age=86400"]],
  ])
    assert.deepEqual(cookiesForBrowser("aa", given, 5_000), expected);
});

test("a response cannot be shared with other pages or caches, and its redirect stays in the preview", () => {
  const given = { "cache-control": "public, max-age=60", "access-control-allow-origin": "*", "clear-site-data": '"*"' };
  assert.deepEqual(headersForBrowser(given, site, 0), {
    "set-cookie": [],
    "cache-control": "private, max-age=60",
    "cross-origin-resource-policy": "same-origin",
    "x-frame-options": "SAMEORIGIN",
  });
  for (const [location, expected = location] of [
    ["http://localhost:3000/login?next=%2F#top", "/login?next=%2F#top"],
    ["//127.0.0.1:3000", "/"],
    ["http://localhost:3000//other.invalid", "/.//other.invalid"],
    ["http://localhost:3001/"],
    ["https://login.invalid/"],
    ["../up"],
  ])
    assert.equal(headersForBrowser({ location }, site, 0).location, expected);
});

test("a tunnel's address is the first URL that has no path and is not the proxy's", () => {
  for (const [line, expected] of [
    ["INF |  https://a-b.trycloudflare.com      |", "https://a-b.trycloudflare.com"],
    ["INF subject to the terms (https://www.cloudflare.com/website-terms/), and", null],
    ["https://laptop.tail1.ts.net:4001/", "https://laptop.tail1.ts.net:4001"],
    ["To enable, visit: https://login.tailscale.com/f/serve?node=1", null],
    ["|-- proxy http://127.0.0.1:4001", null],
    ["addr=http://localhost:4001 url=https://x.invalid", "https://x.invalid"],
    ['{"url":"https://x.invalid"}', "https://x.invalid"],
    ["Your app is at https://x.invalid.", "https://x.invalid"],
  ])
    assert.equal(findOrigin(line, 4001), expected);
});

test("no tunnel is taken from a folder that sandboxed commands can write", () => {
  const [home, project] = [{ root: "/no-such-home" }, { folder: "/no-such-project", sandbox: { write: [] } }];
  const [folder] = trustedPath({ home, projects: [project] });
  assert.ok(folder);
  for (const changes of [{ folder }, { sandbox: { write: [folder] } }])
    assert.ok(!trustedPath({ home, projects: [{ ...project, ...changes }] }).includes(folder));
});

test("TILLER_TUNNEL takes a program's name, a switch or a command", () => {
  const read = (TILLER_TUNNEL) =>
    readSettings({ TILLER_HOME: join(import.meta.dirname, "no-such-home"), TILLER_TUNNEL }).TILLER_TUNNEL;
  const typed = ["", " Cloudflared ", '"tailscale"', "false", "ssh -R '80:localhost:{port}' Host"];
  assert.deepEqual(typed.map(read), [undefined, "cloudflared", "tailscale", "off", typed[4]]);
  for (const text of ["on", "ngrok http 3000"])
    assert.throws(() => read(text), /TILLER_TUNNEL must be .* has \{port\}/);
});

test("a port is announced when it appears, but not at each restart or without end", () => {
  const earlier = [{ at: 0, ports: [1] }];
  assert.deepEqual(portsToAnnounce([1, 2, 3], [2], earlier, 60_000), [3]);
  assert.deepEqual(portsToAnnounce([1, 2], [2], earlier, 600_000), [1]);
  assert.deepEqual(portsToAnnounce([3], [], [...earlier, ...earlier, ...earlier], 60_000), []);
});

test("lsof's listing gives each listener's address", () => {
  const listing = "p7\nf20\ntIPv4\nn*:80\nf21\ntIPv6\nn[::1]:5173\nf22\ntIPv6\nn*:3000\n";
  assert.deepEqual(
    parseLsof(7, listing).map(({ host, port }) => `${host} ${port}`),
    ["0.0.0.0 80", "::1 5173", ":: 3000"],
  );
});
