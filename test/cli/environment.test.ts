import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { serviceEnvironment, serviceNode } from "../../src/cli/service-environment.ts";
import { completeProxyVariables } from "../../src/host/proxy.ts";
import { proxyAgentFor } from "../../src/worker/supervisor/edge-socket.ts";

function completed(env, httpProxy) {
  completeProxyVariables(env, httpProxy);
  return env;
}

test("pi's proxy setting fills the variables that are not set, and loopback is exempt", () => {
  assert.deepEqual(completed({ NO_PROXY: "a.test" }), { NO_PROXY: "a.test" });
  const exempt = "a.test,localhost,127.0.0.1,::1";
  const expected = { HTTPS_PROXY: "http://one:1", HTTP_PROXY: "http://two:2", NO_PROXY: exempt, no_proxy: exempt };
  assert.deepEqual(completed({ HTTPS_PROXY: "one:1", NO_PROXY: " a.test, localhost" }, "http://two:2"), expected);
  assert.deepEqual(completed({ ...expected }), expected);
  assert.equal(completed({ https_proxy: "one:1", no_proxy: "*" }).NO_PROXY, "*");
});

test("a proxy that cannot be used is named, and not quoted", () => {
  assert.throws(() => completed({ https_proxy: "socks5://me:secret@one" }), {
    message: "https_proxy must name an HTTP proxy, such as http://proxy.example:3128: fix or unset it.",
  });
  assert.throws(() => completed({}, "http://"), /pi's httpProxy setting must name/);
});

test("a socket uses the proxy unless its host is exempt", (context) => {
  const { env } = process;
  context.after(() => void (process.env = env));
  process.env = { HTTP_PROXY: "http://one:1", NO_PROXY: ".inner.test" };
  assert.equal(proxyAgentFor("wss://edge.test/socket").proxy.host, "one:1");
  for (const url of ["wss://edge.inner.test", "ws://127.0.0.1:8787", "ws://[::1]"])
    assert.equal(proxyAgentFor(url), undefined);
});

test("a service keeps the way to the network, and names what it cannot keep", () => {
  const network = { https_proxy: "http://one:1", NO_PROXY: "a.test", SSH_AUTH_SOCK: "/run/user/1000/keyring/ssh" };
  assert.deepEqual(serviceEnvironment({ ...network, NODE_EXTRA_CA_CERTS: "/ca/../ca.pem", OTHER: "1" }), {
    kept: { ...network, NODE_EXTRA_CA_CERTS: "/ca.pem" },
    notes: [],
  });
  const { kept, notes } = serviceEnvironment({
    HTTPS_PROXY: "http://me:secret@one:1",
    SSH_AUTH_SOCK: "/tmp/ssh-XXabc123/agent.42",
  });
  assert.deepEqual(kept, {});
  assert.match(notes.join("\n"), /not get HTTPS_PROXY\..*httpProxy.*\n.*not get SSH_AUTH_SOCK\./);
  assert.doesNotMatch(notes.join(), /secret/);
});

test("a service keeps the logins that are no secret, and names each that is", () => {
  const plain = {
    AWS_PROFILE: "work",
    AWS_REGION: "eu-west-1",
    GOOGLE_APPLICATION_CREDENTIALS: "/keys/vertex.json",
    GOOGLE_CLOUD_PROJECT: "shop",
    AZURE_OPENAI_BASE_URL: "https://shop.example",
    GH_HOST: "ghe.example",
    XDG_CONFIG_HOME: "/config",
  };
  const secret = {
    ANTHROPIC_OAUTH_TOKEN: "hidden",
    ANTHROPIC_CUSTOM_HEADERS: "hidden",
    ANTHROPIC_BASE_URL: "https://me:hidden@relay.example",
    HF_TOKEN: "hidden",
    AWS_DB_PWD: "hidden",
    MY_LLM_KEY: "hidden",
    AWS_SECRET_ACCESS_KEY: "hidden",
    AWS_BEARER_TOKEN_BEDROCK: "hidden",
    GH_TOKEN: "hidden",
    GITHUB_TOKEN: "hidden",
    DISCORD_BOT_TOKEN: "hidden",
    TILLER_JOIN_CODE: "hidden",
  };
  const { kept, notes } = serviceEnvironment({ ...plain, ...secret, KEYBOARD: "us", TOKENIZERS_PARALLELISM: "0" });
  assert.deepEqual(kept, plain);
  assert.deepEqual(
    notes.flatMap((note) => /not get ([^.]+)/.exec(note)[1].split(", ")).sort(),
    Object.keys(secret).sort(),
  );
  assert.match(notes.join("\n"), /GH_TOKEN, GITHUB_TOKEN\. .*gh auth login/);
  assert.doesNotMatch(notes.join(), /hidden/);
});

test("a service's PATH and Node outlast the shell that installed it", (context) => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "tiller-test-")));
  context.after(() => rmSync(root, { recursive: true }));
  for (const folder of ["v24/bin", "fnm_multishells"]) mkdirSync(join(root, folder), { recursive: true });
  symlinkSync(join(root, "v24"), join(root, "fnm_multishells/12_34"));
  const PATH = `${root}/fnm_multishells/12_34/bin:${root}/fnm_multishells/gone/bin:./bin:/bin`;
  assert.equal(serviceEnvironment({ PATH }, "/opt/node/bin/node").kept.PATH, `${root}/v24/bin:/bin:/opt/node/bin`);
  assert.equal(serviceNode("/opt/homebrew/Cellar/node@24/24.1.0/bin/node"), "/opt/homebrew/opt/node@24/bin/node");
});
