// Names that end in .test exist only at the proxy, so whatever reaches them has gone through it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, test } from "node:test";
import { TLSSocket } from "node:tls";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { runTiller, tiller } from "../support/program.ts";
import { env, harness } from "./start-harness.ts";

const { world, gateway, client } = harness.discord;
const [keyFile, certFile] = ["key.pem", "cert.pem"].map((name) => join(harness.root, name));
const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext".split(" ");
const names = "subjectAltName=DNS:discord.test,DNS:model.test,DNS:edge.test";
execFileSync("openssl", [...request, names, "-keyout", keyFile, "-out", certFile], { stdio: "ignore" });

const modelsFile = join(harness.agentDir, "models.json");
const [modelUrl] = /http:\/\/127[\d.:]+/.exec(readFileSync(modelsFile, "utf8"));
const routes = { "discord.test:443": harness.discord.url, "model.test:443": modelUrl };
const tunnels = new Set();
let plainText = "";
const proxy = createServer().on("connect", ({ url }, socket) => {
  tunnels.add(url);
  socket.on("error", () => {});
  if (!routes[url]) return socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  const secure = new TLSSocket(socket, { isServer: true, key: readFileSync(keyFile), cert: readFileSync(certFile) });
  pipeline(secure, connect(new URL(routes[url]).port, "127.0.0.1"), secure, () => {});
  secure.on("data", (bytes) => (plainText += bytes));
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
after(() => proxy.close());
const proxyUrl = `http://127.0.0.1:${proxy.address().port}`;
const proxied = { HTTPS_PROXY: proxyUrl, HTTP_PROXY: proxyUrl, NODE_EXTRA_CA_CERTS: certFile };

function edit(context, file, change) {
  const before = readFileSync(file, "utf8");
  writeFileSync(file, change(before));
  context.after(() => writeFileSync(file, before));
}

function setPiSettings(context, settings) {
  edit(context, join(harness.agentDir, "settings.json"), (text) =>
    JSON.stringify({ ...JSON.parse(text), ...settings }),
  );
}

test("behind a proxy, tiller start reaches Discord, its Gateway, an attachment and the model", async (context) => {
  const [{ fileHost }, { url }] = [world, gateway];
  context.after(() => void ([world.fileHost, gateway.url] = [fileHost, url]));
  [world.fileHost, gateway.url] = ["https://discord.test", "wss://discord.test"];
  edit(context, modelsFile, (text) => text.replace(modelUrl, "https://model.test"));
  const program = tiller(["start", harness.folder], {
    ...env,
    ...proxied,
    DISCORD_API_URL: "https://discord.test/api",
  });
  await program.prints(/is ready/);
  await gateway.connected();
  const thread = await harness.general.mention("hello");
  await thread.waitForIdle(/^Read: hello$/);
  thread.write("a file", { files: [{ name: "notes.txt", bytes: Buffer.from("some notes") }] });
  await thread.waitForIdle(/^Read: a file/);
  assert.match(plainText, /GET \/attachments\/\S+notes\.txt/);
  assert.deepEqual([...tunnels].sort(), ["discord.test:443", "model.test:443"]);
  assert.doesNotMatch(plainText, /^(cf|mf)-[\w-]+:/im);
  await program.ctrlC();
});

test("pi's httpProxy setting takes a worker's sockets to its edge, and leaves loopback alone", async (context) => {
  const code = "a code of some length";
  const edge = await startLocalEdge({
    settings: readSettings({ ...env, TILLER_JOIN_CODE: code }),
    home: openHome(join(harness.root, "cloud")),
    port: 0,
    log: createLog("edge", "silent"),
  });
  context.after(() => edge.stop());
  routes["edge.test:443"] = edge.url;
  client.endpoint = `${edge.url}/interactions`;
  setPiSettings(context, { httpProxy: proxyUrl });
  tunnels.clear();
  const laptop = { ...harness.env, TILLER_HOME: join(harness.root, "laptop"), NODE_EXTRA_CA_CERTS: certFile };
  const worker = tiller(["worker", "--edge", "edge.test", "--code", code, harness.folder], laptop);
  await worker.prints(/This machine serves pi/);
  await (await harness.general.open("hello")).waitForIdle(/^Read: hello$/);
  assert.match((await runTiller(["doctor"], laptop)).output, /✓ edge +https:\/\/edge.test runs/);
  assert.deepEqual([...tunnels], ["edge.test:443"]);
  await worker.ctrlC();
});

test("with a proxy set, stand-ins on loopback are reached directly, and pi's idle timeout applies", async (context) => {
  client.endpoint = "";
  tunnels.clear();
  setPiSettings(context, { httpIdleTimeoutMs: 1_000, retry: { enabled: false } });
  const home = join(harness.root, "loopback");
  const program = tiller(["start", harness.folder], { ...env, ...proxied, TILLER_HOME: home });
  await program.prints(/is ready/);
  await gateway.connected();
  const thread = await harness.general.mention("hello");
  await thread.waitForIdle(/^Read: hello$/);
  harness.script = () => new Promise(() => {});
  thread.write("never answered");
  await program.prints(/"outcome":"failed"/);
  assert.deepEqual([...tunnels], []);
  await program.ctrlC();
});
