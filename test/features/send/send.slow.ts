import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, test } from "node:test";
import { PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { eventually, firstLine, firstLineScript } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { tiller } from "../../support/program.ts";
import { send, startedThread, system, world } from "../../support/systems/triggers.ts";

beforeEach(() => void (system.script = firstLineScript));

test("piped input is quoted under the task, without colours or secrets, and alone it is the task", async () => {
  const thread = await startedThread();
  const link = `https://discord.com/channels/${world.guildId}/${thread.id}`;
  const env = { DEPLOY_TOKEN: "hunter2-0123456789abcdef" };
  const sent = await send(
    ["--thread", link, "fix", "this"],
    `\u001b[31mfailed\u001b[0m with ${env.DEPLOY_TOKEN}\n`,
    env,
  );
  assert.equal(sent.code, 0);
  assert.match(sent.output, /^pi gets \[hidden\] in place of what looks like a secret\./m);
  assert.match(sent.output, new RegExp(`^Stored, in thread ${thread.id}\\.$`, "m"));
  await thread.waitForIdle(/^Read: fix this/);
  assert.match(thread.read.at(-1), /quoted material.*\n\{.*"failed with (?!hunter2)/);
  assert.equal(
    (await send(["--thread", thread.id, "--wait"], "/clear is only text\n")).output,
    "Read: /clear is only text\n",
  );
  const long = await send(["--thread", thread.id, "--wait", "long"], `first${" x".repeat(200_000)} last`);
  assert.match(long.output, /its middle is left out/);
  assert.match(thread.read.at(-1), /"first x .* x last"/);
});

test("the values in the env files of the repository in which it runs are hidden", async () => {
  const [thread, folder] = [await startedThread(), join(system.root, "piping")];
  execFileSync("git", ["init", "-q", folder]);
  writeFileSync(join(folder, ".env"), "DB_PASS=sunshine-42\n");
  const sent = await send(["--thread", thread.id, "--wait"], "login with sunshine-42 failed", {}, folder);
  assert.match(sent.output, /^Read: login with \[hidden\] failed$/m);
  assert.match(thread.read.at(-1), /may mark a secret/);
});

test("it exits 0 once stored while the worker is off, and a key makes a retry safe", async () => {
  const thread = await startedThread();
  await system.worker.stop();
  const args = ["--thread", thread.id, "--key", "build-7", "--json", "once"];
  const [first, second] = [await send(args), await send(args)].map(({ code, output }) => ({
    code,
    ...JSON.parse(output),
  }));
  assert.deepEqual([first.code, first.status, first.repeat], [0, "stored", false]);
  assert.deepEqual([second.code, second.id, second.repeat], [0, first.id, true]);
  await system.restartEdge();
  await system.startWorker();
  const waited = JSON.parse((await send([...args, "--wait"])).output);
  assert.deepEqual([waited.status, waited.answer], ["done", "Read: once"]);
  await thread.ask("next");
  assert.equal((await send(["--thread", thread.id, "--key", "build-7", "--wait", "once"])).output, "Read: once\n");
  assert.deepEqual(thread.read.map(firstLine), ["hello", "once", "next"]);
});

test("--wait exits 1 with the cause if the run fails or is stopped", async () => {
  const thread = await startedThread();
  system.script = () => ({ status: 503, error: "The model is down." });
  const failed = await send(["--thread", thread.id, "--wait", "try"]);
  assert.equal(failed.code, 1);
  assert.match(failed.output, /did not succeed: .*The model is down/);

  system.script = firstLineScript;
  const long = system.longCommand("stopped-send");
  const stopped = send(["--thread", thread.id, "--wait", long.prompt]);
  await long.started();
  await thread.command("stop");
  assert.deepEqual(await stopped, { code: 1, output: "The task did not succeed: it was stopped.\n" });
});

test("it opens one thread in a channel where the machine has one, in the named project", async () => {
  const channel = system.newChannel();
  const args = ["--channel", channel.id, "--project", "Careful", "--key", "k", "--wait", "--json", "a new task"];
  assert.match((await send(args)).output, /no thread in that channel/);
  await (await channel.open("hello", { project: "app" })).waitForIdle(/^Read: hello/);
  const [first, second] = [await send(args), await send(args)].map(({ output }) => JSON.parse(output));
  assert.deepEqual([first.answer, second.thread], ["Read: a new task", first.thread]);
  assert.equal(channel.count(/^💻 \*\*laptop\*\*: a new task/), 1);
  const thread = new ChannelDriver(system, world.channel(first.thread));
  assert.match(await thread.status(), /careful/);
  assert.equal(await thread.ask("a person goes on"), "Read: a person goes on");

  channel.channel.denied.add("send");
  const denied = await send(["--channel", channel.id, "--wait", "nowhere to go"]);
  assert.equal(denied.code, 1);
  assert.match(denied.output, /could not open a thread/);
});

test("with standard input left open it says why it waits, and --no-stdin does not wait", async () => {
  const thread = await startedThread();
  const env = { ...system.env, TILLER_HOME: system.home };
  const waiting = tiller(["send", "--thread", thread.id, "never sent"], env, { input: null });
  assert.equal((await send(["--thread", thread.id, "--no-stdin", "--wait", "sent"], null)).output, "Read: sent\n");
  await waiting.prints(/until standard input ends.*--no-stdin/);
  assert.notEqual(await waiting.ctrlC(), 0);
  assert.deepEqual(thread.read.map(firstLine), ["hello", "sent"]);
});

test("if the channel's last project has been removed, it asks for one instead of using the default", async () => {
  const channel = system.newChannel();
  await (await channel.open("hello", { project: "careful" })).waitForIdle(/^Read: hello/);
  await fetch(`${system.edge.url}/machines?protocol=${PROTOCOL_VERSION}`, {
    method: "POST",
    headers: { authorization: `Bearer ${system.token}` },
    body: JSON.stringify({ name: "laptop", projects: ["app"], users: [] }),
  });
  assert.match(
    (await send(["--channel", channel.id, "x"])).output,
    /projects are app\. Name one of them with --project/,
  );
  await system.restartEdge();
});

test("a machine cannot reach another's thread or read its messages, and bad arguments name the fix", async () => {
  const thread = await startedThread();
  for (const [args, pattern, env] of [
    [["--thread", system.newThread().id, "x"], /not one of this machine's threads/],
    [["--thread", "general", "x"], /--thread or --channel/],
    [["x"], /--thread or --channel/],
    [["--thread", thread.id], /Say what pi should do/],
    [["--thread", thread.id, "--project", "nope", "x"], /projects are app, careful/],
    [["--thread", thread.id, "x"], /no edge yet/, { TILLER_HOME: join(system.root, "empty home") }],
  ]) {
    const { code, output } = await send(args, "", env);
    assert.equal(code, 1, output);
    assert.match(output, pattern);
  }
  const { id } = JSON.parse((await send(["--thread", thread.id, "--json", "--wait", "mine"])).output);

  const headers = { authorization: `Bearer ${"b".repeat(43)}` };
  const call = (path, body) =>
    fetch(`${system.edge.url}${path}?protocol=${PROTOCOL_VERSION}`, {
      headers,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  const message = { key: "k", channelId: thread.id, isThread: true, project: null, text: "intrude", input: "" };
  assert.equal((await call("/messages", message)).status, 401);
  const { original } = await system.general.command("machine pair");
  const [, code] = await eventually(() => /--code (\S+)/.exec(original.content));
  assert.ok((await call("/machines", { name: "desktop", projects: ["site"], users: [], code })).ok);
  assert.equal((await call("/messages", message)).status, 403);
  assert.equal((await call("/messages", { ...message, channelId: system.general.id, isThread: false })).status, 403);
  assert.equal((await call(`/messages/${id}`)).status, 404);
  assert.deepEqual(thread.read.map(firstLine), ["hello", "mine"]);
});
