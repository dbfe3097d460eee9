// Reads a preview's links from its reply, and visits them without a browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { WebSocket } from "ws";

/** Waits for a reply to `/preview`, and returns its links. A tunnel's comes first. */
export async function linksIn(thread, reply) {
  await thread.becomes(reply, /^\*\*Preview of port/);
  return [...reply.content.matchAll(/\]\(<(.*?)>\)/g)].map(([, url]) => url);
}

/** Uses `/preview`, and returns its reply and the first of its links. */
export async function preview(thread, values, user) {
  const { original: reply } = await thread.command("preview", values, user);
  const [link] = await linksIn(thread, reply);
  return { reply, link };
}

/** Node leaves names under `localhost` to the system, which may not know them. */
export async function send(url, { method = "GET", headers = {}, body } = {}) {
  const { host, port, pathname, search } = new URL(url);
  const options = { host: "127.0.0.1", port, path: pathname + search, method, headers: { host, ...headers } };
  const [response] = await once(request({ ...options, agent: false }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

export function isClosed(url) {
  return send(url).then(
    () => false,
    ({ code }) => code === "ECONNREFUSED",
  );
}

/** Does what the page behind a link does, and returns a visitor who has the cookie. */
export async function enter(link) {
  const { origin, host, port, hash } = new URL(link);
  const admitted = await send(link, { method: "POST", body: hash.slice(1), headers: { origin } });
  assert.equal(admitted.status, 200, admitted.body);
  const [cookie] = admitted.headers["set-cookie"][0].split(";");
  return {
    origin,
    cookie,
    get: (path, headers, more) => send(origin + path, { headers: { cookie, ...headers }, ...more }),
    socket: (headers) => new WebSocket(`ws://127.0.0.1:${port}/`, { headers: { host, origin, cookie, ...headers } }),
  };
}

/** A command that starts a server in the background, and prints its port once it listens. It answers with `name` and the path. */
export function serverCommand(name, port = 0, host = "127.0.0.1") {
  const script = `const s = http.createServer((q, r) => r.end("${name} " + q.url)).listen(${port}, "${host}", () => fs.writeFileSync(process.argv[1], "port " + s.address().port + " pid " + process.pid))`;
  return `up=$(mktemp -u); mkfifo $up; node -e '${script}' $up > /dev/null 2>&1 & cat $up; rm $up`;
}

/** Has pi start such a server. `pid` is as pi's commands see it. */
export async function startServer(thread, ...args) {
  const [, port, pid] = /port (\d+) pid (\d+)/.exec(await thread.ask(`$ ${serverCommand(...args)}`));
  return { port: Number(port), pid: Number(pid) };
}
