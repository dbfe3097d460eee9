// Real wrangler, against a stand-in for Cloudflare's API.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { readSettings } from "../../src/cli/settings.ts";
import { Wrangler } from "../../src/cli/wrangler.ts";
import { openHome } from "../../src/host/home.ts";
import { writeObject } from "../compat/object-files.ts";
import { freePort } from "../support/basics.ts";
import { startCloudflare } from "../support/cloudflare.ts";
import { filesWith } from "../support/operations.ts";
import { runTiller, ROOT, tiller } from "../support/program.ts";
import { SANDBOX_IF_USABLE } from "../support/sandbox.ts";
import { startHarness } from "../support/harness.ts";
import { addHook, addSchedule } from "../support/triggers.ts";

const harness = await startHarness();
const cloud = await startCloudflare(harness.root);
after(async () => {
  await cloud.stop();
  await harness.dispose();
});
const { world, client } = harness.discord;
const laptop = { ...harness.env, TILLER_HOME: harness.home };
const env = { ...laptop, ...cloud.env, DISCORD_BOT_TOKEN: world.botToken, DISCORD_API_URL: harness.discord.url };
const deploy = (more = {}, ...flags) => runTiller(["deploy", "--url", cloud.url, ...flags], { ...env, ...more });
const wrangler = { command: [process.execPath, join(ROOT, "node_modules/wrangler/bin/wrangler.js")], cwd: ROOT };

test("a dry run builds the edge, needs no token, and sends nothing", async () => {
  const { code, output } = await deploy({ DISCORD_BOT_TOKEN: "" }, "--dry-run");
  assert.equal(code, 0, output);
  assert.match(output, /env\.THREAD \(Thread\)[^]*This was a dry run/);
  assert.deepEqual([cloud.calls, client.endpoint], [[], ""]);
});

test("a bad token is found before anything is deployed", async () => {
  const { code, output } = await deploy({ DISCORD_BOT_TOKEN: "wrong" });
  assert.deepEqual([code, cloud.calls], [1, []]);
  assert.match(output, /^Discord refused DISCORD_BOT_TOKEN/);
});

test("a message that waits in this machine's own edge stops a deploy, and is not run again after coming back", async () => {
  const own = { ...env, TILLER_HOME: join(harness.root, "own"), TILLER_PORT: "0", ...SANDBOX_IF_USABLE };
  const start = async () => {
    const program = tiller(["start", harness.folder], own);
    await program.prints(/is ready/);
    await harness.discord.gateway.connected();
    return program;
  };
  const first = await start();
  const command = harness.longCommand("before-deploy", undefined, harness.folder);
  const thread = await harness.general.mention(command.prompt);
  await command.started();
  await thread.say("unread", "queue");
  await first.ctrlC();
  const refused = await deploy(own);
  assert.deepEqual([refused.code, cloud.calls], [1, []]);
  assert.match(refused.output, /^This machine's own edge has messages that pi has not read \(1\)/);

  // A deployed edge would have run this message in the meantime, so the local edge must not run it again.
  harness.discord.gateway.invalidateSessions();
  const meanwhile = harness.general.write(`<@${world.bot.id}> done elsewhere`);
  assert.equal((await runTiller(["setup", "--local"], { ...own, TILLER_EDGE_URL: cloud.url })).code, 0);
  const second = await start();
  await (await harness.general.mention("back")).waitForIdle(/^Read: back$/);
  assert.ok(!world.channels.has(meanwhile.id));
  await second.ctrlC();
  rmSync(own.TILLER_HOME, { recursive: true });
});

test("an answer that Discord has not received, and a message in the Gateway's queue, stop a deploy", async (context) => {
  context.after(() => void (harness.discord.intercept = null));
  const own = { ...env, TILLER_HOME: join(harness.root, "unsent"), TILLER_PORT: "0" };
  const program = tiller(["start", harness.folder], own);
  await program.prints(/is ready/);
  await harness.discord.gateway.connected();
  const thread = await harness.general.mention("hello");
  await thread.waitForIdle(/^Read: hello$/);
  const refused = Promise.withResolvers();
  harness.discord.intercept = ({ body }, serve) => {
    if (body?.content !== "Read: unsent") return serve();
    refused.resolve();
    return new Response("", { status: 503 });
  };
  thread.write("unsent");
  await refused.promise;
  await program.ctrlC();
  assert.match((await deploy(own)).output, /^This machine's own edge has posts that Discord does not show yet \(\d\)/);

  const message = { id: "2", channel_id: "1", type: 0, content: "queued", author: { id: "3", username: "you" } };
  const value = { kind: "create", channelId: "1", messageId: "2", isDm: false, message };
  rmSync(own.TILLER_HOME, { recursive: true });
  writeObject(openHome(own.TILLER_HOME).root, "Gateway", "gateway", {
    rows: [{ tbl: "queue", key: "2:create", value }],
  });
  assert.match((await deploy(own)).output, /^This machine's own edge has messages that pi has not read \(1\)/);
  assert.deepEqual(cloud.calls, []);
  rmSync(own.TILLER_HOME, { recursive: true });
});

test("the first deploy lists the schedules and hooks that cannot move, and goes on only with --yes", async (context) => {
  context.after(() => void ([cloud.failing, cloud.calls.length] = [null, 0]));
  const own = { ...env, TILLER_HOME: join(harness.root, "scheduled"), TILLER_PORT: "0" };
  const program = tiller(["start", harness.folder], own);
  await program.prints(/is ready/);
  await harness.discord.gateway.connected();
  await addSchedule(harness.general, "every weekday at 09:00", "Run the tests", { zone: "UTC" });
  await addHook(harness.general, "Find the cause", { event: "workflow_run.failure" });
  await program.ctrlC();
  const list =
    /\/schedule 1, every weekday at 09:00 \(UTC\), in channel \d+: Run the tests\n.*\/hook 2, on workflow_run\.failure, in channel \d+: Find the cause\n/;

  const refused = await deploy(own);
  assert.deepEqual([refused.code, cloud.calls], [1, []]);
  assert.match(refused.output, list);
  assert.match(refused.output, /run `tiller deploy --yes`/);

  // The upload is made to fail, so that the later tests begin with no deployed edge.
  cloud.failing = /./;
  const confirmed = await deploy(own, "--yes");
  assert.match(confirmed.output, list);
  assert.match(confirmed.output, /`wrangler deploy` failed/);
  rmSync(own.TILLER_HOME, { recursive: true });
});

test("a deploy that fails half-way leaves Discord alone, and the next one ends with a working bot", async () => {
  cloud.failing = /secrets-bulk/;
  const halfWay = await deploy();
  assert.deepEqual([halfWay.code, cloud.worker?.name, client.endpoint], [1, "pi-tiller", ""], halfWay.output);
  assert.match(
    halfWay.output,
    /`wrangler secret bulk` failed: fix what it printed above, and run `tiller deploy` again/,
  );
  cloud.failing = null;

  const silent = await deploy({}, "--url", `http://127.0.0.1:${await freePort()}`, "--timeout", "0");
  assert.deepEqual([silent.code, client.endpoint], [1, ""]);
  assert.match(silent.output, /The edge is not up, and Discord was left as it was/);

  const { code, output } = await deploy({ TILLER_ALLOW_USERS: "<@42>" });
  assert.deepEqual([code, client.endpoint], [0, `${cloud.url}/interactions`], output);
  const [, line] = /^ {2}tiller (worker .*)$/m.exec(output);
  const worker = tiller([...line.split(" "), harness.folder], laptop);
  await worker.prints(/This machine serves pi/);
  const thread = await harness.general.open("hello");
  await thread.waitForIdle(/^Read: hello$/);
  await thread.waitForReaction(thread.write("from a friend", { by: { id: "42", username: "friend" } }), "✅");

  const again = await runTiller(["deploy"], { ...env, TILLER_ALLOW_USERS: "42" });
  assert.equal(again.code, 0, again.output);
  await thread.say("after a deploy");
  await thread.waitForIdle(/^Read: after a deploy/);
  await worker.ctrlC();
  const alone = tiller(["worker"], laptop, { cwd: harness.root });
  await alone.prints(/pi works in .*My App/);
  await alone.ctrlC();

  assert.deepEqual(filesWith(harness.root, world.botToken), []);
  assert.ok(![halfWay, silent, again, { output }].some((each) => each.output.includes(world.botToken)));
  assert.ok(!JSON.stringify(cloud.worker).includes(world.botToken));
});

test("a deploy waits until the edge has the new secrets, and asks Discord again if it cannot verify the edge", async (context) => {
  context.after(() => void ([cloud.delaysSecrets, harness.discord.intercept] = [false, null]));
  cloud.delaysSecrets = true;
  client.endpoint = "";
  const stale = await deploy({}, "--timeout", "0");
  assert.deepEqual([stale.code, client.endpoint], [1, ""]);
  assert.match(stale.output, /does not have the new secrets/);

  harness.discord.intercept = ({ method, path }, serve) => {
    if (method !== "PATCH" || path !== "/applications/@me") return serve();
    harness.discord.intercept = null;
    return Response.json({ code: 0, message: "The endpoint could not be verified." }, { status: 400 });
  };
  const program = tiller(["deploy", "--url", cloud.url], env);
  await program.prints(/Waiting for/);
  await cloud.run();
  assert.deepEqual([await program.ended, harness.discord.intercept], [0, null], program.output);
  assert.equal(client.endpoint, `${cloud.url}/interactions`);
});

test("the edge's address is the one that wrangler reports", async () => {
  Object.assign(process.env, laptop, cloud.env, { WRANGLER_LOG: "error" });
  const settings = readSettings({ ...env, TILLER_EDGE_NAME: "second-bot" });
  assert.equal(
    await new Wrangler(join(harness.root, "deploy"), settings).deploy(false),
    "https://second-bot.stand-in.workers.dev",
  );
});

test("plain wrangler deploys the checkout, with nothing of Node or pi in the bundle", async () => {
  const { code, output } = await runTiller(
    ["deploy", "--var", `DISCORD_API_URL:${harness.discord.url}`],
    { ...laptop, ...cloud.env },
    wrangler,
  );
  assert.equal(code, 0, output);
  assert.equal(cloud.worker.name, "pi-tiller");
  assert.ok(!/from "node:|pi-coding-agent/.test(cloud.worker.script));
  assert.equal((await (await fetch(`${cloud.url}/health`)).json()).ok, true);
});

test("plain wrangler dev runs the main job", async () => {
  await cloud.stop();
  const [port, vars] = [await freePort(), join(harness.root, "dev.vars")];
  const code = "a-code-of-some-length";
  writeFileSync(
    vars,
    `DISCORD_BOT_TOKEN=${world.botToken}\nDISCORD_API_URL=${harness.discord.url}\nTILLER_JOIN_CODE=${code}\n`,
  );
  const flags = ["--ip", "127.0.0.1", "--port", `${port}`, "--inspector-port", "0", "--env-file", vars];
  const dev = tiller(
    ["dev", ...flags, "--persist-to", join(harness.root, "dev")],
    { ...laptop, ...cloud.env },
    wrangler,
  );
  await dev.prints(/Ready on/);
  client.endpoint = `http://127.0.0.1:${port}/interactions`;
  const worker = tiller(["worker", "--edge", `http://127.0.0.1:${port}`, "--code", code, harness.folder], laptop);
  await worker.prints(/This machine serves pi/);
  const thread = await harness.general.open("through wrangler dev");
  await thread.waitForIdle(/^Read: through wrangler dev$/);
  await Promise.all([worker.ctrlC(), dev.ctrlC()]);
});
