// `tiller doctor --live` as a user meets it. assumptions.slow.ts breaks each assumption.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ChannelType } from "discord-api-types/v10";
import { PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { openHome } from "../../../src/host/home.ts";
import { readWorkerStatus, writeWorkerStatus } from "../../../src/host/worker-status.ts";
import { listen } from "../../../src/playground/loopback.ts";
import { eventually } from "../../support/basics.ts";
import { runTiller } from "../../support/program.ts";
import { useSystem } from "../../support/system.ts";
import { assertCleanedUp, assertFailures, envOf, runCheck, startCheck } from "./harness.ts";

const system = await useSystem();
const { discord } = system;
const { world, client } = discord;
const home = openHome(system.home);

test("every assumption is confirmed, and only an archived thread is left", async () => {
  system.script = () => ({ text: "pong" });
  const check = await startCheck(system, { json: false }).obey();
  assert.equal(await check.program.ended, 0, check.program.output);
  const { output } = check.program;
  assert.match(
    output,
    new RegExp(`Open https://discord.com/channels/${world.guildId}/${check.thread.id}\n.*waits for 60 s`),
  );
  assert.match(
    output,
    /^tiller [\d.]+, node .*, edge [\d.]+ \(local\), gateway on, interactions at the endpoint, model \S/m,
  );
  assert.match(output, /^✓ cleanup +.*It is archived.*\n26 confirmed, 0 not confirmed, 0 not tried\.\n$/m);
  assert.equal(check.thread.read.length, 2);
  assertCleanedUp(check);
  assert.deepEqual(world.dmWith(world.owner.id).messages, []);
  assert.doesNotMatch((await system.general.command("threads")).original.content, new RegExp(check.thread.id));
});

test("a second run in the same channel passes, and deletes its thread if the bot may", async (context) => {
  const { channel, thread: first } = await runCheck(system);
  const { permissions } = world;
  context.after(() => (world.permissions = permissions));
  world.permissions = String(BigInt(permissions) | (1n << 34n));
  const second = await runCheck(system, { channel });
  assert.deepEqual([second.failed, second.skipped], [{}, []]);
  assert.deepEqual([first.channel.state, second.thread.channel.state, channel.messages], ["archived", "deleted", []]);
});

test("in a forum, the thread is a post", async () => {
  const result = await runCheck(system, { channel: world.addChannel("forum", { type: ChannelType.GuildForum }) });
  assert.deepEqual([result.failed, result.skipped], [{}, ["starter", "duplicate"]]);
  assertCleanedUp(result);
});

test("a press that comes over the Gateway counts", async (context) => {
  const { endpoint } = client;
  context.after(() => (client.endpoint = endpoint));
  client.endpoint = "";
  const { failed, skipped, setup } = await runCheck(system);
  assert.deepEqual([failed, skipped, setup.interactions], [{}, [], "over the Gateway"]);
});

test("a user who does nothing is told the time limit, and a stranger does not count", async () => {
  const absent = await runCheck(system, { seconds: 8, presses: false, writes: false });
  assertFailures(absent, { button: /^No press was seen in 8 s/, message: /^Nobody wrote in the thread in 8 s/ });
  assertCleanedUp(absent);
  const stranger = await runCheck(system, { seconds: 8, by: { id: world.newId(), username: "stranger" } });
  assertFailures(stranger, { button: /not allowed/, message: /may not be allowed/ });
});

test("Ctrl-C reports what was confirmed and cleans up, and a second check cannot run meanwhile", async () => {
  const check = await startCheck(system).obey({ presses: false, writes: false });
  const second = await runTiller(["doctor", "--live", "--channel", check.channel.id], envOf(system));
  assert.equal(second.code, 1);
  assert.match(second.output, /^Another `tiller doctor --live` is running/);
  await check.program.ctrlC();
  const { interrupted, failed, skipped } = await check.report();
  assert.deepEqual([interrupted, failed, skipped], [true, {}, ["button", "late", "message", "content"]]);
  assertCleanedUp(check);
});

test("Ctrl-C during the task stops the task", async () => {
  system.script = () => new Promise(() => {});
  const check = startCheck(system);
  await system.watch.until(
    () => system.requests.length > 0,
    () => check.program.output,
  );
  await check.program.ctrlC();
  assert.ok((await check.report()).skipped.includes("task"));
  await eventually(() => system.requests[0].signal.aborted);
  assertCleanedUp(check);
});

test("Ctrl-C while Discord creates the thread still removes it", async () => {
  const check = startCheck(system);
  discord.intercept = async ({ path }, serve) => {
    if (path.endsWith("/threads")) {
      void check.program.ctrlC();
      await check.program.prints(/Cleaning up/);
      // npm passes on the signal that the terminal has sent already.
      process.kill(check.program.pid, "SIGINT");
    }
    return serve();
  };
  assert.equal((await check.report()).interrupted, true);
  assert.equal(check.thread.channel.state, "archived");
  assertCleanedUp(check);
});

test("the next run cleans up after one that was killed", async () => {
  const killed = await startCheck(system).obey({ presses: false, writes: false });
  process.kill(killed.program.pid, "SIGKILL");
  await killed.program.ended;
  assert.equal(killed.thread.channel.state, "open");
  const next = await startCheck(system).obey();
  assertFailures(await next.report(), {});
  assert.match(next.program.output, /An earlier check's thread is now cleaned up/);
  assertCleanedUp(killed);
  assert.ok(!existsSync(home.liveCheck));
});

test("wrong input is refused with the fix", async () => {
  const cases = [
    [["--live"], {}, /^Name a channel/],
    [["--live", "--channel", "general"], {}, /^Name a channel/],
    [["--live", "--channel", "1", "--timeout", "soon"], {}, /^--timeout must be/],
    [["--channel", "1"], {}, /need --live/],
    [["--live", "--channel", "1"], { DISCORD_BOT_TOKEN: "" }, /needs the bot token/],
    [["--live", "--channel", "1"], { DISCORD_BOT_TOKEN: "wrong" }, /^Discord refused DISCORD_BOT_TOKEN/],
    [["--live", "--channel", "1"], { TILLER_HOME: join(system.root, "new") }, /no edge yet/],
  ];
  for (const [args, env, pattern] of cases) {
    const { code, output } = await runTiller(["doctor", ...args], { ...envOf(system), ...env });
    assert.equal(code, 1);
    assert.match(output, pattern);
  }
  assertFailures(await runCheck(system, { channel: { id: "1" } }), { channel: /10003.*Check the channel's id/ });
  assertFailures(await runCheck(system, { channel: system.newThread().channel }), { channel: /has no threads/ });
});

test("the edge calls Discord only for a machine that has joined and has the bot token", async () => {
  const { channel } = system.newChannel();
  const request = { kind: "create", channelId: channel.id, nonce: "1", body: { content: "Hello", tone: "quiet" } };
  const body = JSON.stringify({ op: "call", request });
  const statusFor = async (token, key) => {
    const signature = key && {
      "x-hub-signature-256": `sha256=${createHmac("sha256", key).update(body).digest("hex")}`,
    };
    const headers = { authorization: `Bearer ${token}`, ...signature };
    return (
      await fetch(`${system.edge.url}/live-check?protocol=${PROTOCOL_VERSION}`, { method: "POST", headers, body })
    ).status;
  };
  assert.equal(await statusFor(system.token), 403);
  assert.equal(await statusFor(system.token, "another bot's token"), 403);
  assert.equal(await statusFor("x".repeat(43), world.botToken), 401);
  assert.equal(channel.messages.length, 0);
  assert.equal(await statusFor(system.token, world.botToken), 200);
  assert.equal(channel.messages.length, 1);
});

test("with the Gateway off, it asks only for the press", async () => {
  await system.restartEdge({ TILLER_GATEWAY: "off" });
  await eventually(async () => (await (await fetch(`${system.edge.url}/health`)).json()).machines === 1);
  const check = await startCheck(system, { json: false }).obey();
  assert.equal(await check.program.ended, 0, check.program.output);
  assert.match(check.program.output, /^- Not tried: echo, message, content. The Gateway is off.\n23 confirmed, 0 not/m);
  assert.doesNotMatch(check.program.output, /ping/);
});

test("with no worker, no task is stored, and the button is still tried", async () => {
  await system.worker.stop();
  const result = await runCheck(system);
  assertFailures(result, { task: /^No worker runs on this machine/ });
  assert.ok(!result.skipped.includes("button"));
  assert.equal(result.thread.count(/connection test/), 0);
});

test("an edge of an older protocol is reported with its fix, and one that is down as not answering", async () => {
  const older = await listen(() => new Response("", { status: 426, headers: { "tiller-protocol": "1" } }));
  after(() => older.stop());
  writeWorkerStatus(home, { ...readWorkerStatus(home), edge: older.url });
  const result = await runCheck(system);
  assertFailures(result, { edge: /the edge is older than the worker, so run `tiller deploy`/ });
  assertCleanedUp(result);
  await older.stop();
  assertFailures(await runCheck(system), { edge: /^The edge at \[address\] did not answer/ });
});
