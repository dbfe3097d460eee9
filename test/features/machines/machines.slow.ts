// Two machines on one edge: the system's worker, and a real `tiller worker` that pairs with it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import WebSocket from "ws";
import { PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { tiller } from "../../support/program.ts";
import { writeFiles } from "../../support/repo.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const friend = { id: "42", username: "friend" };
const system = await useSystem({ settings: { TILLER_ALLOW_USERS: friend.id } });
await system.discord.gateway.connected();
const { world } = system.discord;
const { general } = system;

async function pair() {
  return /--code (\w+)/.exec((await general.command("machine pair")).original.content)[1];
}

function startMachine(name, code, more) {
  writeFiles(system.root, { [`${name}-project/on-${name}`]: "" });
  const env = {
    ...system.env,
    TILLER_HOME: join(system.root, name),
    TILLER_MACHINE_NAME: name,
    TILLER_SANDBOX: "off",
    ...more,
  };
  return tiller(["worker", "--edge", system.proxy.url, "--code", code, join(system.root, `${name}-project`)], env);
}

test("/machine is for the owner alone", async () => {
  for (const name of ["machine list", "machine pair"])
    assert.match((await general.command(name, {}, friend)).original.content, /^Only the bot's owner/);
});

test("two machines run two threads, each reaches only its own, and a revoked one is cut off at once", async () => {
  const code = await pair();
  const server = startMachine("server", code);
  await server.prints(/This machine serves/);
  const copycat = startMachine("copycat", code);
  assert.equal(await copycat.ended, 1);
  assert.match(copycat.output, /join code is missing, wrong, used/);
  assert.match((await general.command("machine list")).original.content, /server.* is connected: server-project/);

  const [here, there] = [system.longCommand("here"), system.longCommand("there")];
  const onLaptop = await general.open(here.prompt, { project: "My App (v2)" });
  const onServer = await general.open(there.prompt, { project: "server-project" });
  await Promise.all([here.started(), there.started()]);
  assert.match(await onServer.status(), /^\*\*Working.* on .*server/);

  const trespass = new WebSocket(`${system.edge.url}/threads/${onServer.id}/socket?protocol=${PROTOCOL_VERSION}`, {
    headers: { authorization: `Bearer ${system.token}` },
  });
  assert.match((await once(trespass, "error"))[0].message, /403/);

  const unread = await onServer.say("later", "queue");
  await general.command("machine revoke", { name: "server" });
  assert.equal(await server.ended, 1);
  assert.match(server.output, /This machine was revoked/);
  await onServer.shows(/was revoked\. Use `\/clear`/);
  assert.match(await onServer.settled(unread), /^↩/);

  await here.finish();
  await onLaptop.waitForIdle(/^Output: finished/);
  await onServer.command("clear");
  await onServer.ask("on another machine");
  assert.deepEqual(onServer.read, ["on another machine"]);
});

test("a thread stays on its machine while that is off, and a machine may restrict who uses it", async () => {
  const start = async (code) => {
    const desk = startMachine("desk", code, { TILLER_MACHINE_USERS: world.owner.id });
    await desk.prints(/This machine serves/);
    return desk;
  };
  const code = await pair();
  const desk = await start(code);
  const channel = new ChannelDriver(system, world.addChannel("desk"));
  const thread = await channel.open("hello", { project: "desk-project" });
  await thread.waitForIdle(/^Read: hello/);
  assert.deepEqual(
    (await channel.suggestions("pi", "project", "", friend)).map(({ value }) => value),
    ["My App (v2)@laptop"],
  );
  await thread.becomes((await thread.command("pi", { prompt: "$ ls" }, friend)).original, /does not admit/);
  await thread.becomes((await thread.command("ps", {}, friend)).original, /^⚠ Could not list.*desk does not admit you/);

  await desk.ctrlC();
  await thread.becomes(await thread.say("$ ls"), /⏳.*desk/);
  const again = await start(code);
  await thread.waitForIdle(/^Output: on-desk/);
  assert.equal(thread.count(/^Output/), 1);
  await again.ctrlC();
});
