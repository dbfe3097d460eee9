import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { PROTOCOL_VERSION } from "../../src/protocol/frames.ts";
import { checkGit } from "../../src/cli/doctor-checks.ts";
import { listen } from "../../src/playground/loopback.ts";
import { eventually, freePort } from "../support/basics.ts";
import { runTiller } from "../support/program.ts";
import { NEEDS_SANDBOX } from "../support/sandbox.ts";
import { useSystem } from "../support/system.ts";

const system = await useSystem();
const { discord } = system;
const { world, client } = discord;
const env = {
  ...system.env,
  TILLER_HOME: system.home,
  DISCORD_BOT_TOKEN: world.botToken,
  DISCORD_API_URL: discord.url,
  TILLER_EDGE_URL: system.edge.url,
  // The other checks must pass on a machine that has no bubblewrap too.
  TILLER_SANDBOX: "off",
};

/** Runs `tiller doctor`, and returns the message of each failed check by the check's name. */
async function failedChecks(more = {}) {
  const { code, output } = await runTiller(["doctor", "--json"], { ...env, ...more }, { cwd: system.folder });
  const { ok, checks } = JSON.parse(output);
  const failed = checks.filter(({ status }) => status === "failed");
  assert.deepEqual([code, ok], failed.length === 0 ? [0, true] : [1, false]);
  assert.ok(!output.includes(world.botToken));
  return Object.fromEntries(failed.map(({ name, message }) => [name, message]));
}

function assertFailures(found, expected) {
  assert.deepEqual(Object.keys(found), Object.keys(expected), JSON.stringify(found));
  for (const [name, pattern] of Object.entries(expected)) assert.match(found[name], pattern);
}

function homeWith(name, text, mode) {
  mkdirSync(join(system.root, name));
  writeFileSync(join(system.root, name, "settings.json"), text, { mode });
  return { TILLER_HOME: join(system.root, name) };
}

test("a correct setup passes every check", async () => {
  const { code, output } = await runTiller(["doctor"], env, { cwd: system.folder });
  assert.equal(code, 0, output);
  assert.equal(
    output.replace(/^(\S+ \S+).*\n/gm, "$1 "),
    "✓ node ✓ settings ✓ token ✓ intent ✓ permissions ✓ commands ✓ endpoint ✓ edge ✓ clock ✓ machines ✓ git ✓ model - sandbox ",
  );
});

test(
  "the sandbox check starts a real one, and names a missing package or an unsuitable project",
  NEEDS_SANDBOX,
  async () => {
    assertFailures(await failedChecks({ TILLER_SANDBOX: "" }), {});
    assertFailures(await failedChecks({ TILLER_SANDBOX: "", PATH: system.folder }), {
      git: /There is no git/,
      sandbox: /bubblewrap is not installed.*Run without the sandbox/,
    });
    assertFailures(await failedChecks({ TILLER_SANDBOX: "on", PATH: system.folder }), {
      git: /There is no git/,
      sandbox: /bubblewrap is not installed/,
    });
    assertFailures(await failedChecks(homeWith("wide", '{ "projects": [{ "path": "~", "sandbox": true }] }', 0o600)), {
      sandbox: /contains your home folder/,
    });
  },
);

test("a machine that only serves a deployed edge needs no token", async () => {
  assertFailures(await failedChecks({ DISCORD_BOT_TOKEN: "" }), {});
});

test("the node check fails on an old version", async () => {
  const old = "data:text/javascript,Object.defineProperty(process.versions,'node',{value:'20.11.0'})";
  assertFailures(await failedChecks({ NODE_OPTIONS: `--import=${old}` }), {
    node: /needs Node 22.19 or newer, and this is 20.11.0/,
  });
});

test("the settings check fails on an unknown key or a missing project", async () => {
  assertFailures(await failedChecks(homeWith("misspelt", '{ "TILLER_PROT": 1 }', 0o600)), {
    settings: /"TILLER_PROT" is not a setting/,
  });
  assertFailures(await failedChecks(homeWith("moved", '{ "projects": ["gone"] }', 0o600)), {
    settings: /take it out of "projects"/,
  });
});

test("the token, edge, git and model checks fail, as does a settings file that others can read", async () => {
  const found = await failedChecks({
    ...homeWith("readable", "{}", 0o644),
    DISCORD_BOT_TOKEN: "wrong",
    TILLER_EDGE_URL: "",
    TILLER_PORT: String(await freePort()),
    PATH: "",
    PI_CODING_AGENT_DIR: join(system.root, "empty"),
  });
  assertFailures(found, {
    settings: /chmod 600/,
    token: /reset the token/,
    edge: /does not answer: run `tiller start`/,
    git: /There is no git.*install 2.32/,
    model: /use \/login/,
  });
  assert.match(checkGit("git version 2.9.5").message, /^git 2.9.5 is too old/);
});

test("the intent, permissions, commands, endpoint and clock checks fail", async (context) => {
  const { permissions, commands } = world;
  const { endpoint } = client;
  context.after(() => {
    Object.assign(world, { permissions, commands, hasContentIntent: true });
    client.endpoint = endpoint;
    discord.intercept = null;
  });
  world.hasContentIntent = false;
  world.permissions = String(BigInt(permissions) - (1n << 35n));
  world.commands = commands.flatMap((each) =>
    each.name === "stop" ? [] : each.name === "pi" ? { ...each, options: [] } : each,
  );
  client.endpoint = "https://elsewhere.example/interactions";
  discord.intercept = async (_call, serve) => {
    const response = await serve();
    response.headers.set("date", new Date(Date.now() + 600_000).toUTCString());
    return response;
  };
  assertFailures(await failedChecks(), {
    intent: /run `tiller setup`/,
    permissions: /lacks Create Public Threads in "playground": invite it again with https/,
    commands: /out of date: pi, stop\. Run `tiller setup`/,
    endpoint: /go to https:\/\/elsewhere.example.*run `tiller deploy`/,
    clock: /It is \d{3} s behind: turn on network time/,
  });
});

test("with TILLER_PORT=0, the edge is the one that the running worker uses", async () => {
  const anyPort = { TILLER_EDGE_URL: "", TILLER_PORT: "0" };
  const running = await failedChecks(anyPort);
  assert.deepEqual([running.edge, running.machines], [undefined, undefined]);
  const stopped = await failedChecks({ ...anyPort, TILLER_HOME: join(system.root, "never-started") });
  assert.equal(stopped.edge, "The local edge does not answer: run `tiller start`.");
});

test("an edge of a newer protocol says which side to update", async () => {
  const headers = { "tiller-protocol": String(PROTOCOL_VERSION + 1) };
  const newer = await listen(() => Response.json({ ok: true, machines: 1 }, { headers }));
  after(() => newer.stop());
  const more = { DISCORD_BOT_TOKEN: "", TILLER_EDGE_URL: newer.url, TILLER_HOME: join(system.root, "older") };
  assertFailures(await failedChecks(more), { edge: /update tiller on this machine/ });

  const authorization = `Bearer ${system.token}`;
  const refusal = await fetch(`${system.edge.url}/machines?protocol=${PROTOCOL_VERSION + 1}`, {
    method: "POST",
    headers: { authorization },
  });
  assert.match((await refusal.json()).error, /run `tiller deploy`/);
});

test("the machines check fails when no worker is connected", async () => {
  await system.worker.stop();
  await eventually(async () => (await (await fetch(`${system.edge.url}/health`)).json()).machines === 0);
  assertFailures(await failedChecks(), { machines: /None is connected.*run `tiller worker`/ });
});
