// One preview's proxy, in front of a real server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { after, test } from "node:test";
import { WebSocketServer } from "ws";
import { PreviewProxy } from "../../../src/features/preview/worker/proxy.ts";
import { enter, send } from "./visitor.ts";

const seen = [];
const app = createServer((incoming, response) => {
  seen.push(incoming.headers);
  if (incoming.url === "/events") response.write("data: first\n\n");
  else if (incoming.url === "/quiet") response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  else if (incoming.url === "/odd") incoming.socket.end("HTTP/1.1 099 \x7f\r\ncontent-length: 1\r\n\r\nx");
  else if (incoming.url === "/crash") incoming.socket.destroy();
  else incoming.pipe(response);
});
const sockets = new WebSocketServer({ server: app })
  .on("headers", (headers) => headers.push("Set-Cookie: sid=1; HttpOnly"))
  .on("connection", (socket, { headers }) => {
    seen.push(headers);
    socket.on("message", (data) => socket.send(data));
  });
await once(app.listen(0, "127.0.0.1"), "listening");
const { port } = app.address();
const proxy = new PreviewProxy(port, async () => connect(port, "127.0.0.1"));
await proxy.listen();
after(() => {
  proxy.close();
  app.close().closeAllConnections();
});

const newLink = (lifetimeMs = 3_600_000) => proxy.localOrigin + proxy.createLink(Date.now() + lifetimeMs);
const refusalOf = async (socket) => (await once(socket, "error"))[0].message;

test("without the secret nothing reaches the app, and fetching a link does not use it up", async () => {
  const [link, before] = [newLink(), seen.length];
  const fetched = await send(link);
  assert.deepEqual([fetched.status, fetched.headers["set-cookie"]], [200, undefined]);
  for (const body of ["", "é".repeat(24), "x".repeat(100_000), `${new URL(link).hash.slice(1)}0`])
    assert.equal((await send(link, { method: "POST", body })).status, 403);
  const visitor = await enter(link);
  for (const cookie of [
    "",
    visitor.cookie.slice(0, -1),
    visitor.cookie.replace(/=.*/, new URL(link).hash.replace("#", "=")),
  ]) {
    assert.equal((await visitor.get("/", { cookie })).status, 403);
    assert.match(await refusalOf(visitor.socket({ cookie })), /403/);
  }
  assert.match(await refusalOf(visitor.socket({ origin: "http://127.0.0.1:1" })), /403/);
  assert.equal(seen.length, before);
  assert.equal((await (await enter(link)).get("/")).status, 200);
});

test("the app gets requests and WebSockets as if from localhost, and without the proxy's cookie", async () => {
  const visitor = await enter(newLink());
  const headers = { cookie: `a=1; ${visitor.cookie}`, origin: visitor.origin, "x-forwarded-host": "tunnel.invalid" };
  const body = "upload ".repeat(200_000);
  assert.equal((await visitor.get("/", headers, { method: "POST", body })).body, body);
  const socket = visitor.socket(headers);
  const [[handshake]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  assert.match(handshake.headers["set-cookie"].join(), /^tiller-preview-\w+\.sid=1; HttpOnly/);
  socket.send("hello");
  assert.equal(String(await once(socket, "message").then(([data]) => data)), "hello");
  for (const { host, origin, cookie, "x-forwarded-host": forwarded } of seen.slice(-2))
    assert.deepEqual(
      [host, origin, cookie, forwarded],
      [`localhost:${port}`, `http://localhost:${port}`, "a=1", undefined],
    );
  socket.terminate();
  for (const path of ["/crash", "/odd"]) assert.equal((await visitor.get(path)).status, 502);
});

test("a link that expires cuts off what it has open, and leaves a later link alone", async () => {
  const [link, later] = [newLink(600_000), await enter(newLink())];
  const visitor = await enter(link);
  const socket = visitor.socket();
  const [[appsEnd]] = await Promise.all([once(sockets, "connection"), once(socket, "open")]);
  const options = { port: new URL(link).port, host: "127.0.0.1", path: "/events", headers: { cookie: visitor.cookie } };
  const [events] = await once(request(options).end(), "response");
  await once(events, "data");

  proxy.expire(Date.now() + 600_000);
  await Promise.all([once(socket, "close"), once(appsEnd, "close"), once(events, "error")]);
  assert.equal((await visitor.get("/")).status, 403);
  await assert.rejects(enter(link), /needs a link that has not expired/);
  await assert.rejects(enter(newLink(0)), /needs a link that has not expired/);
  assert.equal((await later.get("/")).status, 200);
});

test("a stream of events opens before its first event", async () => {
  const { origin, cookie } = await enter(newLink());
  const options = { port: new URL(origin).port, host: "127.0.0.1", path: "/quiet", headers: { cookie } };
  const [events] = await once(request(options).end(), "response");
  assert.equal(events.headers["content-type"], "text/event-stream");
  events.destroy();
});

test("the cookies of other previews on the same host do not make a request too large", async () => {
  const visitor = await enter(newLink());
  const others = Array.from({ length: 8 }, (_, index) => `tiller-preview-${index}.session=${"x".repeat(4_000)}`);
  assert.equal((await visitor.get("/", { cookie: [...others, visitor.cookie].join("; ") })).status, 200);
});

test("the cookie of the machine's own link opens nothing through the tunnel", async () => {
  const link = newLink();
  const { host, pathname, hash } = new URL(link);
  const [local, remote] = [await enter(link), await enter(`http://127.0.0.1:${proxy.tunnelPort}${pathname}${hash}`)];
  assert.deepEqual([(await local.get("/")).status, (await remote.get("/")).status], [200, 200]);
  assert.equal((await remote.get("/", { cookie: local.cookie, host })).status, 403);
});

test("the cookie is Secure behind HTTPS", async () => {
  proxy.tunnelOrigin = "https://tunnel.invalid";
  const link = newLink();
  const options = { method: "POST", body: new URL(link).hash.slice(1), headers: { origin: proxy.tunnelOrigin } };
  assert.match((await send(link, options)).headers["set-cookie"][0], /; HttpOnly; SameSite=Lax; Secure$/);
});
