// workerd looks for certificates in a few fixed places, which NixOS and many containers do not have.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setDefaultCACertificates } from "node:tls";
import { joinEdge } from "../../src/cli/join.ts";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";

const root = mkdtempSync(join(tmpdir(), "tiller-test-"));

function issue(name, ...more) {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`.split(" ");
  const files = ["-keyout", `${name}.key`, "-out", `${name}.pem`];
  execFileSync("openssl", [...request, ...files, ...more], { cwd: root, stdio: "ignore" });
  const read = (extension) => readFileSync(join(root, `${name}.${extension}`), "utf8");
  return { key: read("key"), cert: read("pem") };
}

const authority = issue("ca");
const extensions = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"];
const server = issue("localhost", "-CA", "ca.pem", "-CAkey", "ca.key", ...extensions);
const discord = createServer(server, (_, response) =>
  response.writeHead(401).end('{"code":0,"message":"401: Unauthorized"}'),
).listen(0, "127.0.0.1");
await once(discord, "listening");
after(() => {
  discord.close().closeAllConnections();
  rmSync(root, { recursive: true });
});

/** The edge looks its bot up when the first machine joins. */
async function joinNewEdge() {
  const home = openHome(mkdtempSync(join(root, "home-")));
  const code = "a code of some length";
  const settings = readSettings({
    TILLER_HOME: home.root,
    DISCORD_BOT_TOKEN: "not.a.token",
    DISCORD_API_URL: `https://localhost:${discord.address().port}/api`,
    TILLER_JOIN_CODE: code,
  });
  const edge = await startLocalEdge({ settings, home, port: 0, log: createLog("edge", "silent") });
  return joinEdge(home, edge.url, "edge", { name: "laptop", code, projects: ["app"], users: [] }).finally(() =>
    edge.stop(),
  );
}

test("a certificate that nothing trusts is named as the cause", async () => {
  await assert.rejects(joinNewEdge(), /did not answer \(.*certificate/);
});

test("the local edge trusts the certificates that Node trusts", async () => {
  setDefaultCACertificates([authority.cert]);
  await assert.rejects(joinNewEdge(), /Discord refused DISCORD_BOT_TOKEN/);
});
