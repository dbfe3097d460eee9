// Who gets a link and to what, the offer of a tunnel, and how previews and their tunnels end. There is no sandbox here.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { readSettings } from "../../../src/cli/settings.ts";
import { listen } from "../../../src/playground/loopback.ts";
import { eventually, freePort, isAlive } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";
import { installTunnels } from "./tunnels.ts";
import { enter, isClosed, linksIn, preview, send, startServer } from "./visitor.ts";

const [friend, stranger] = [
  { id: "42", username: "friend" },
  { id: "43", username: "stranger" },
];
const tunnels = installTunnels();
const system = await useSystem({
  withHooks: false,
  settings: { TILLER_ALLOW_USERS: friend.id },
  env: tunnels.env,
  pool: { maxWaiting: 1, idleMs: 1_000 },
});

async function threadWithServer(name = "app") {
  const thread = system.newThread();
  const server = await startServer(thread, name);
  return { thread, ...server, ...(await preview(thread)) };
}

async function restartWith(tunnel) {
  await system.worker.stop();
  system.tunnel = tunnel;
  await system.startWorker();
}

async function answerTo(thread, values, pattern, user) {
  const { original: reply } = await thread.command("preview", values, user);
  await thread.becomes(reply, pattern);
  return reply;
}

test("only an allowed person gets a link, and only to a port of the thread's own processes", async (t) => {
  const { thread, port, link } = await threadWithServer("first");
  const other = system.newThread();
  await other.ask("hello");
  await answerTo(other, {}, /^No process of this thread listens on a port\. Ask pi/);
  await answerTo(other, { port }, /^No process of this thread listens on port \d+\. Ask pi/);
  const site = await listen(() => new Response("not the thread's"));
  t.after(() => site.stop());
  for (const { port: foreign } of [new URL(site.url), new URL(link)])
    await answerTo(
      thread,
      { port: Number(foreign) },
      new RegExp(`listens on port ${foreign}\\. These do:\nPort ${port}: .*$`),
    );
  await answerTo(thread, {}, /not allowed/, stranger);
  await answerTo(system.general, {}, /thread/);

  const second = await startServer(thread, "second");
  const choice = await answerTo(thread, {}, /^Which server do you want to open\?/, friend);
  const { original: reply } = await thread.press(choice, `Open ${second.port}`, friend);
  const [secondLink] = await linksIn(thread, reply);
  assert.match(reply.content, /ask the owner to set `TILLER_TUNNEL`/);
  assert.deepEqual(buttonsOf(reply), ["End preview"]);
  assert.equal((await (await enter(secondLink)).get("/")).body, "second /");
  const withOtherSecret = await send(secondLink, { method: "POST", body: new URL(link).hash.slice(1) });
  assert.equal(withOtherSecret.status, 403);

  await thread.press(reply, "End preview", friend);
  await thread.becomes(reply, /^✓ The preview has ended/);
  assert.ok((await isClosed(secondLink)) && isAlive(second.pid));
  assert.equal((await (await enter(link)).get("/")).body, "first /");
  assert.equal(await thread.ask(`$ echo ${link}`), `Output: ${link.replace(/#.*/, "#[hidden]")}`);
  await thread.command("clear");
  await eventually(() => isClosed(link));
});

test("a preview follows a server that a watcher restarts, and never reaches another program on its port", async () => {
  const [thread, port] = [system.newThread(), await freePort()];
  const restart = system.longCommand("restart");
  const server = (name) =>
    `node -e 'http.createServer((q, r) => r.end("${name}", () => q.url === "/quit" && process.exit())).listen(${port}, "127.0.0.1")'`;
  await thread.ask(`$ (${server("before")}; ${restart.prompt.slice(2)}; ${server("after")}; true) > /dev/null 2>&1 &`);
  await thread.shows(/^\*\*A server is listening/);
  const { link } = await preview(thread);
  const visitor = await enter(link);
  assert.equal((await visitor.get("/quit")).body, "before");
  await restart.started();

  const other = createServer((_request, response) => response.end("not the thread's")).unref();
  await once(other.listen(port, "127.0.0.1"), "listening");
  assert.equal((await visitor.get("/")).status, 502);
  await once(other.close(), "close");

  await restart.finish();
  await eventually(async () => (await visitor.get("/")).body === "after");
  await visitor.get("/quit");
  await eventually(() => isClosed(link));
  assert.equal(thread.count(/^\*\*A server is listening/), 1);
});

test("a session with a preview stays open when too many threads have background processes", async () => {
  const { link } = await threadWithServer();
  const others = [system.newThread(), system.newThread()];
  for (const other of others) await other.ask("$ sleep 600 > /dev/null 2>&1 &");
  await others[0].until(() => others.some((other) => other.count(/Background processes were stopped/) > 0));
  assert.equal((await (await enter(link)).get("/")).body, "app /");
  for (const other of others) await other.command("clear");
});

test("the owner is offered the installed tunnels, and one that works is saved", async () => {
  const { thread, reply, pid } = await threadWithServer();
  const [{ reply: older }, { reply: same }] = [await preview(thread), await preview(thread)];
  assert.deepEqual(buttonsOf(reply), ["Use cloudflared", "Use tailscale", "End preview"]);
  assert.deepEqual(tunnels.starts(), []);
  const saved = () => readSettings({ TILLER_HOME: system.home }).TILLER_TUNNEL;

  tunnels.setMode("fail");
  await thread.press(reply, "Use cloudflared");
  await thread.becomes(reply, /⚠ The tunnel did not start: it ended with exit code 1\.\n```\n.*no such host/);
  assert.equal(saved(), undefined);

  // cloudflared prints its address before that works. The press is deferred meanwhile.
  tunnels.setMode("wait");
  await thread.press(reply, "Try again");
  assert.equal((await linksIn(thread, reply)).length, 1);
  tunnels.setMode("");
  await thread.becomes(reply, /`TILLER_TUNNEL` is now `cloudflared`/);
  const [link] = await linksIn(thread, reply);
  assert.equal((await (await enter(link)).get("/")).body, "app /");
  assert.equal(saved(), "cloudflared");

  await thread.press(same, "Use cloudflared");
  await thread.becomes(same, /`TILLER_TUNNEL` is now `cloudflared`/);
  await thread.press(older, "Use tailscale");
  await thread.becomes(older, /Open on 127/);
  const { link: friends } = await preview(thread, {}, friend);
  assert.equal(new URL(friends).origin, new URL(link).origin);
  const [, tunnel, ...more] = tunnels.starts();
  assert.deepEqual([more, saved()], [[], "cloudflared"]);
  assert.equal(
    tunnel.args.join(" "),
    `tunnel --no-autoupdate --config /dev/null --url http://127.0.0.1:${tunnel.port}`,
  );
  await thread.becomes((await thread.command("ps")).original, /^\*\*1 background process\*\*/);

  process.kill(pid);
  await eventually(() => !isAlive(tunnel.pid));
});

test("a tunnel that has ended is started again, and none outlives a worker that is killed", async () => {
  await restartWith("tailscale");
  const { thread } = await threadWithServer();
  const first = tunnels.starts().at(-1);
  assert.deepEqual([first.name, ...first.args], ["tailscale", "serve", `--https=${first.port}`, `${first.port}`]);
  process.kill(first.pid);
  const link = await eventually(async () => {
    const opened = await preview(thread);
    return tunnels.starts().at(-1).pid !== first.pid && opened.link;
  });
  assert.equal((await (await enter(link)).get("/")).body, "app /");

  const isBack = once(system.worker, "ready");
  system.killWorker();
  await eventually(() => tunnels.starts().every(({ pid }) => !isAlive(pid)));
  await isBack;
  await answerTo(thread, {}, /^No process of this thread listens/);
});

test("a command may only print an address, but two previews never get the same one", async () => {
  await restartWith("echo Port {port} is at https://fixed.invalid");
  const first = await threadWithServer();
  assert.match(first.link, /^https:\/\/fixed\.invalid\/\.tiller-preview#[\da-f]{48}$/);
  const { thread, reply } = await threadWithServer();
  assert.match(reply.content, /The tunnel did not start: another preview has the same address/);
  await first.thread.press(first.reply, "End preview");
  await first.thread.becomes(first.reply, /^✓/);
  await thread.press(reply, "Try again");
  await thread.becomes(reply, /Open on fixed\.invalid/);
});

test("a missing program is named as the cause, and with off nothing is offered", async () => {
  await restartWith("no-such-tunnel {port}");
  const { reply, link } = await threadWithServer();
  assert.match(reply.content, /its program is not on the worker's PATH[^]*no-such-tunnel/);
  assert.equal((await (await enter(link)).get("/")).body, "app /");
  await restartWith("off");
  assert.deepEqual(buttonsOf((await threadWithServer()).reply), ["End preview"]);
});
