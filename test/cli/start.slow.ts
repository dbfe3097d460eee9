// Stories that start tiller several times, or wait for a lock to time out.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, test } from "node:test";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { listen } from "../../src/playground/loopback.ts";
import { eventually, readSessionHistory, isAlive } from "../support/basics.ts";
import { runTiller, tiller } from "../support/program.ts";
import { botToken, env, harness, start } from "./start-harness.ts";

test("SIGTERM lets a run end and its answer be posted, and what is sent meanwhile waits for the next start", async () => {
  const first = await start();
  const idle = await harness.general.open("at rest");
  await idle.waitForIdle(/^Read: at rest$/);
  const thread = harness.newThread();
  const command = harness.longCommand("drain");
  await thread.say(command.prompt);
  await command.started();

  process.kill(first.pid, "SIGTERM");
  await first.prints(/Stopping. Runs have 60 s/);
  await eventually(async () => (await (await fetch(first.health)).json()).machines === 0);
  // The worker closes the idle session only after it has told every Thread that it is draining.
  await idle.until(() => idle.saw("session_shutdown").length > 0);
  await thread.say("for later");
  await thread.shows(/for later\n.*Waiting for/);
  await command.finish();
  assert.equal(await first.ended, 0);
  assert.deepEqual([thread.count(/^Output: finished/), thread.read], [1, [command.prompt]]);

  const second = await start();
  await thread.waitForIdle(/^Read: for later$/);
  assert.deepEqual(thread.read, [command.prompt, "for later"]);
  await second.ctrlC();
});

for (const [name, victims] of [
  ["tiller start alone", (program) => [program.pid]],
  [
    "every Node process of it",
    (program) =>
      program
        .processTree()
        .filter(
          ({ parent, pid, command }) => pid === program.pid || (parent === program.pid && !command.endsWith("workerd")),
        )
        .map(({ pid }) => pid),
  ],
]) {
  test(`after kill -9 of ${name}, the next start needs no manual cleanup`, async () => {
    const first = await start();
    const thread = harness.newThread();
    const command = harness.longCommand(name.replaceAll(" ", "-"));
    await thread.say(command.prompt);
    await command.started();
    await thread.say("steer");
    const tree = first.processTree();
    for (const pid of victims(first).reverse()) process.kill(pid, "SIGKILL");
    await first.exited;

    const second = await start({ TILLER_PORT: new URL(harness.discord.client.endpoint).port });
    await thread.waitForIdle(/^Read: .*steer$/);
    assert.deepEqual(
      thread.read.filter((text) => !text.includes("cut off")),
      [command.prompt, "steer"],
    );
    assert.deepEqual(
      tree.filter(({ pid }) => isAlive(pid)),
      [],
    );
    await second.ctrlC();
  });
}

test("a run that outlasts the drain is interrupted, and resumes at the next start", async () => {
  const first = await start({ TILLER_DRAIN_SECONDS: "0.1" });
  const thread = harness.newThread();
  const command = harness.longCommand("outlasts");
  await thread.say(command.prompt);
  await command.started();
  const tree = await eventually(() => {
    const all = first.processTree();
    return all.some((each) => each.command.endsWith("sleep")) && all;
  });
  process.kill(first.pid, "SIGTERM");
  assert.equal(await first.ended, 0);
  await eventually(() => !tree.some(({ pid }) => isAlive(pid)));

  const second = await start();
  await thread.waitForIdle(/^Read: Your last run was cut off/);
  await second.ctrlC();
});

test("with only a bot token, a mention is answered, and so is what was written while tiller was off", async () => {
  const home = { TILLER_HOME: join(harness.root, "laptop") };
  const evening = await start(home);
  harness.discord.client.endpoint = "";
  const thread = await harness.general.mention("good night");
  await thread.waitForIdle(/^Read: good night$/);
  assert.match((await thread.command("status")).original.content, /^\*\*Idle/);
  await evening.ctrlC();

  harness.discord.gateway.invalidateSessions();
  for (const text of ["at night", "later"]) thread.write(text);
  const morning = await start(home);
  await thread.waitForIdle(/^Read: .*later$/);
  const read = readSessionHistory(home.TILLER_HOME, thread.id).filter(({ role }) => role === "user");
  assert.deepEqual(
    read.map(({ text }) => text),
    ["good night", "at night", "later"],
  );
  await morning.ctrlC();
});

test("a thread stays in its folder when tiller is started in another, and tiller reports that the Gateway is off", async () => {
  const first = await start();
  const thread = await harness.general.open("hello");
  await thread.waitForIdle(/^Read: hello$/);
  await first.ctrlC();
  const second = await start({ TILLER_GATEWAY: "off" }, harness.agentDir);
  await second.prints(/Plain messages are off/);
  await thread.say("$ pwd");
  await thread.waitForIdle(/^Output: .*My App \(v2\)$/);
  await second.ctrlC();
});

test("an edge with new storage continues a thread's history, and shows none of it again", async () => {
  const thread = harness.newThread();
  for (const text of ["old edge", "new edge"]) {
    const program = await start();
    if (text === "old edge") {
      await thread.ask("cleared");
      await thread.command("clear");
    }
    await thread.say(text);
    await thread.waitForIdle(new RegExp(`^Read: ${text}$`));
    await program.ctrlC();
    rmSync(join(harness.home, "edge"), { recursive: true });
  }
  assert.deepEqual(harness.modelSaw(), ["old edge", "new edge"]);
  assert.equal(thread.count(/^Read: /), 3);
});

test("a second tiller start on one home is refused, and leaves the first alone", async () => {
  const first = await start();
  const second = tiller(["start", harness.folder], env);
  assert.equal(await second.ended, 1);
  assert.match(second.output, /^Another tiller is using/);
  const thread = await harness.general.open("still here");
  await thread.waitForIdle(/^Read: still here$/);
  await first.ctrlC();
});

test("an endpoint URL that may divert the commands causes a warning, and that of a deployed edge stops the start", async () => {
  harness.discord.client.endpoint = "https://edge.example/interactions";
  const warned = tiller(["start", harness.folder], env);
  await warned.prints(/commands to https:\/\/edge.example\/interactions: unless .* run `tiller setup --local`/);
  await warned.ctrlC();

  const refused = tiller(["start", harness.folder], { ...env, TILLER_EDGE_URL: "edge.example/" });
  assert.equal(await refused.ended, 1);
  assert.match(refused.output, /^This bot is deployed at edge.example\/: run `tiller worker`/);
});

test("a deployed edge stops the start also when Discord answers late", async (context) => {
  context.after(() => void (harness.discord.intercept = null));
  harness.discord.client.endpoint = "https://edge.example/interactions";
  harness.discord.intercept = () => new Response("", { status: 503 });
  const program = tiller(["start", harness.folder], { ...env, TILLER_EDGE_URL: "edge.example" });
  await program.prints(/tiller starts once Discord says/);
  harness.discord.intercept = null;
  assert.equal(await program.ended, 1);
  assert.match(program.output, /^This bot is deployed at edge.example/m);
});

test("with no deployed edge, a start does not wait for a slow Discord, and warns later", async (context) => {
  context.after(() => void (harness.discord.intercept = null));
  harness.discord.client.endpoint = "https://edge.example/interactions";
  const answer = Promise.withResolvers();
  // The first lookup is the edge's, and the second is that of the warning.
  let lookups = 0;
  harness.discord.intercept = ({ path }, serve) =>
    path.endsWith("/applications/@me") && ++lookups === 2 ? answer.promise.then(serve) : serve();
  const program = tiller(["start", harness.folder], env);
  await program.prints(/is ready/);
  await eventually(() => lookups === 2);
  answer.resolve();
  await program.prints(/commands to https:\/\/edge.example\/interactions: unless/);
  await program.ctrlC();
});

test("the CLI and the local edge call Discord with a bot's User-Agent, and not as Cloudflare", async (context) => {
  let sent = "";
  const relay = createServer((socket) => {
    pipeline(socket, connect(new URL(harness.discord.url).port, "127.0.0.1"), socket, () => {});
    socket.on("data", (bytes) => (sent += bytes));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  context.after(() => relay.close());
  const program = await start({ DISCORD_API_URL: `http://127.0.0.1:${relay.address().port}/api` });
  await program.ctrlC();
  assert.deepEqual(sent.match(/^cf-.*/gim), null);
  const agents = new Set(sent.match(/(?<=^user-agent: ).*/gim));
  assert.equal(agents.size, 2);
  for (const agent of agents) assert.match(agent, /^DiscordBot \(https:\S+, [\d.]+\)/);
});

test("a token from the environment is hidden when pi prints a file that has it too", async () => {
  writeFileSync(join(harness.folder, ".env"), `bot ${botToken}\n`);
  const program = await start();
  await (await harness.general.open("$ cat .env")).waitForIdle(/^Output: bot \[hidden\]$/);
  await program.ctrlC();
});

test("tiller doctor shows the warning of a running local edge", async (context) => {
  const { world } = harness.discord;
  context.after(() => void (world.hasContentIntent = true));
  world.hasContentIntent = false;
  const program = await start({ TILLER_HOME: join(harness.root, "no-intent") });
  const warning = await eventually(async () => (await (await fetch(program.health)).json()).warning);
  const { code, output } = await runTiller(["doctor"], { ...env, TILLER_PORT: new URL(program.health).port });
  await program.ctrlC();
  assert.equal(code, 1);
  assert.ok(/^✕ edge .*/m.exec(output)?.[0].includes(warning.slice(0, 30)), output);
});

test("tiller worker joins an edge that runs elsewhere, and only with a code", async () => {
  const code = "a code of some length";
  const settings = readSettings({ ...env, TILLER_JOIN_CODE: code });
  const edge = await startLocalEdge({
    settings,
    home: openHome(join(harness.root, "cloud")),
    port: 0,
    log: createLog("edge", "silent"),
  });
  after(() => edge.stop());
  harness.discord.client.endpoint = `${edge.url}/interactions`;
  const args = ["worker", "--edge", edge.url, harness.folder];
  const laptop = { ...harness.env, TILLER_HOME: harness.home };

  const refused = tiller(args, laptop);
  assert.equal(await refused.ended, 1);
  assert.match(refused.output, /join code is missing/);

  for (const more of [{ TILLER_JOIN_CODE: code }, {}]) {
    const worker = tiller(args, { ...laptop, ...more });
    await worker.prints(/This machine serves pi/);
    const thread = await harness.general.open("$ echo code:$TILLER_JOIN_CODE.");
    await thread.waitForIdle(/^Output: code:\.$/);
    if (more.TILLER_JOIN_CODE) {
      writeFileSync(join(harness.folder, "code.txt"), code);
      await thread.say("$ cat code.txt");
      await thread.waitForIdle(/^Output: \[hidden\]$/);
    }
    await worker.ctrlC();
  }
});

test("each setup error prints one line that says how to fix it", async () => {
  const taken = await listen(() => new Response());
  after(() => taken.stop());
  const newerHome = join(harness.root, "newer-home");
  mkdirSync(newerHome);
  writeFileSync(join(newerHome, "format"), "999\n");
  const cases = [
    [{ DISCORD_BOT_TOKEN: "wrong-token" }, /^Discord refused DISCORD_BOT_TOKEN: reset the token/],
    [{}, /^There is no folder at .*nowhere: create it/, join(harness.root, "nowhere")],
    [{ TILLER_PORT: new URL(taken.url).port }, /^Port \d+ is in use: set TILLER_PORT/],
    [{ TILLER_PORT: "eighty" }, /^TILLER_PORT must be a port number/],
    [{ TILLER_ALLOW_USERS: "@alice" }, /^TILLER_ALLOW_USERS takes ids, not names/],
    [{ DISCORD_PUBLIC_KEY: "abc" }, /^DISCORD_PUBLIC_KEY must be 64 hex digits/],
    [{ DISCORD_PUBLIC_KEY: "ab".repeat(32) }, /^DISCORD_PUBLIC_KEY is not that of the token's application/],
    [{ TILLER_HOME: newerHome }, /was written by a newer pi-tiller: update/],
  ];
  for (const [more, sentence, folder = harness.folder] of cases) {
    const program = tiller(["start", folder], { ...env, TILLER_HOME: join(harness.root, "new-home"), ...more });
    assert.equal(await program.ended, 1);
    assert.match(program.output, sentence);
    assert.equal(program.output.trim().split("\n").length, 1);
  }
});
