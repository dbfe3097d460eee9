// The hand-off between a thread and pi's terminal. These tests use pi's print mode, which needs no TTY.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { execa } from "execa";
import { latestUserMessages, echoScript } from "../../support/basics.ts";
import { ROOT, tiller } from "../../support/program.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

const { world } = system.discord;
const open = (...args) => tiller(["open", ...args], { ...system.env, TILLER_HOME: system.home });

test("tiller open waits for the run, messages wait for it, and the thread goes on with the new history", async () => {
  const build = system.longCommand("before");
  const thread = await system.general.open(build.prompt);
  await build.started();
  const typed = Promise.withResolvers();
  const answered = Promise.withResolvers();
  system.script = async (request) => {
    if (latestUserMessages(request).includes("in the terminal")) {
      typed.resolve();
      await answered.promise;
    }
    return echoScript(request);
  };
  const terminal = open(`https://discord.com/channels/${world.guildId}/${thread.id}/1`, "--", "-p", "in the terminal");
  await terminal.prints(/Waiting for the thread's run to end/);
  await build.finish();
  await typed.promise;
  await thread.shows(/open in pi's terminal/);
  await thread.becomes(await thread.say("from the phone"), /⏳.*terminal/);
  const second = open(thread.id);
  assert.equal(await second.ended, 1);
  assert.match(second.output, /open in another terminal/);

  answered.resolve();
  assert.equal(await terminal.ended, 0);
  await thread.waitForIdle(/^Read: from the phone/);
  assert.deepEqual(system.modelSaw(), [build.prompt, "in the terminal", "from the phone"]);
  assert.equal(thread.count(/Read: in the terminal/), 0);
});

test("tiller open alone lists the threads, and a wrong one is explained", async () => {
  const thread = await system.general.open("a listed task");
  await thread.waitForIdle(/^Read/);
  const [list, unknown, nonsense] = [open(), open("123"), open("../x")];
  assert.deepEqual(await Promise.all([list.ended, unknown.ended, nonsense.ended]), [0, 1, 1]);
  assert.match(list.output, new RegExp(`^${thread.id}\ta listed task\tMy App`));
  assert.match(unknown.output, /not on this machine/);
  assert.match(nonsense.output, /no thread's id or link/);
});

test("/resume opens a thread on a copy of a terminal's session", async () => {
  const pi = `${ROOT}/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js`;
  await execa(process.execPath, [pi, "-p", "begun at the desk"], {
    cwd: system.folder,
    env: system.env,
    extendEnv: false,
    stdin: "ignore",
  });
  const { file } = system.hooks.seen.at(-1);
  const original = readFileSync(file, "utf8");

  const [{ value }] = await system.general.suggestions("resume", "session", "desk");
  const thread = await system.general.opened((await system.general.command("resume", { session: value })).original);
  await thread.shows(/^pi last said:\nRead: begun at the desk/);
  await thread.ask("and now the phone");
  assert.deepEqual(thread.read, ["begun at the desk", "and now the phone"]);

  const { original: reply } = await system.general.command("resume", { session: value, prompt: "go on" });
  const second = await system.general.opened(reply);
  await second.waitForIdle(/^Read: .*go on/);
  assert.deepEqual(second.read, ["begun at the desk", "go on"]);
  assert.equal(readFileSync(file, "utf8"), original);
});
