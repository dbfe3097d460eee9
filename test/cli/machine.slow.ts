// `tiller status`, `tiller logs`, `/project` and `/login`, with the real CLI.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { openHome } from "../../src/host/home.ts";
import { readWorkerStatus, writeWorkerStatus } from "../../src/host/worker-status.ts";
import { pairingCode } from "../compat/desktop.ts";
import { eventually } from "../support/basics.ts";
import { endOf, fetchCode, filesWith, operate, paste, requireLogin, startOperation } from "../support/operations.ts";
import { runTiller, tiller } from "../support/program.ts";
import { botToken, env, harness, start } from "./start-harness.ts";

const provider = await requireLogin(harness);
after(() => provider.stop());
const { general } = harness;
const root = join(harness.root, "code");
const listed = async () => (await general.suggestions("pi", "project", "")).map(({ name }) => name);

function statusWhen(condition) {
  return eventually(async () => {
    const report = JSON.parse((await runTiller(["status", "--json"], env)).output);
    return condition(report) && report;
  });
}

test("status and logs work before tiller has ever run, and create nothing", async () => {
  const { code, output } = await runTiller(["status"], env);
  assert.equal(code, 3);
  assert.match(output, /is stopped: run `tiller start`[^]*no threads yet/);
  assert.match((await runTiller(["logs"], env)).output, /^Nothing has been logged/);
  assert.match((await runTiller(["logs", "-n", "many"], env)).output, /^--lines takes a number/);
  assert.ok(!existsSync(harness.home));
});

test("SIGTERM does not wait for a message that waits for a login", async () => {
  const program = await start({ TILLER_HOME: join(harness.root, "draining"), TILLER_DRAIN_SECONDS: "600" });
  await (await harness.newChannel().open("wait")).shows(/Waiting for a login/);
  process.kill(program.pid, "SIGTERM");
  await eventually(() => program.hasEnded);
  assert.equal(await program.ended, 0);
});

/** Leaves a home whose worker last ran with a model, and a message that waits. */
async function leaveWaitingMessage(name) {
  const own = { TILLER_HOME: join(harness.root, name) };
  const first = await start(own);
  const thread = await harness.newChannel().open("wait");
  await thread.shows(/Waiting for a login/);
  await first.ctrlC();
  const home = openHome(own.TILLER_HOME);
  writeWorkerStatus(home, { ...readWorkerStatus(home), model: "A model of the last start", threads: {} });
  return { thread, home, own };
}

test("a start whose last model is gone says so, and keeps the message waiting", async () => {
  const { thread, home, own } = await leaveWaitingMessage("model-gone");
  const program = await start(own);
  assert.equal(readWorkerStatus(home).model, null);
  await program.prints(/pi has no model, so messages will wait/);
  await eventually(() => readWorkerStatus(home).threads[thread.id] === "needs-login");
  await program.ctrlC();
});

test("a start ends with the fix if pi cannot be loaded, and the message is still there for the next", async () => {
  const { thread, home, own } = await leaveWaitingMessage("broken-pi");
  const script = join(harness.root, "broken-pi.cjs");
  writeFileSync(script, "if (/session-main/.test(process.argv[1])) process.exit(1);");
  const broken = { ...env, ...own, NODE_OPTIONS: `--require ${JSON.stringify(script)}` };
  const { code, output } = await runTiller(["start", harness.folder], broken);
  assert.equal(code, 1);
  assert.match(output, /^pi could not be loaded: install pi-tiller again/m);
  assert.doesNotMatch(output, /is ready/);
  const next = await start(own);
  await eventually(() => readWorkerStatus(home).threads[thread.id] === "needs-login");
  assert.equal(thread.count(/⚠/), 0);
  await next.ctrlC();
});

test("what is pasted into /login reaches no log, no storage of the edge's and no message", async () => {
  const program = await start({ TILLER_LOG: "debug" });
  await program.prints(/pi has no model, so messages will wait/);
  assert.match(await operate(general, "project add", { folder: "x" }), /Add "TILLER_PROJECT_ROOT".*settings\.json/);
  const thread = await general.open("hello");
  const waiting = await statusWhen(({ threads }) => threads[0]?.state === "needs-login");
  assert.deepEqual(
    [waiting.worker.state, waiting.login.state, waiting.threads[0].id],
    ["connected", "missing", thread.id],
  );

  const [wrong, right, key] = ["a-wrong-code-of-some-length", await fetchCode(provider), "playground-a-pasted-api-key"];
  const account = ["Sign in with an account", "Paste a code from a page"];
  for (const [choices, text, outcome] of [
    [account, wrong, /^⚠/],
    [account, `http://localhost:1455/callback?code=${right}&state=x`, /^✓/],
    [["Use an API key"], key, /^✓/],
  ]) {
    const reply = await startOperation(general, "login", { provider: "playground" });
    for (const choice of choices) await general.press(reply, choice);
    await paste(general, reply, text);
    assert.match(await endOf(general, reply), outcome);
  }
  await thread.waitForIdle(/^Read: hello/);
  assert.equal(await program.ctrlC(), 0);

  const messages = [...harness.discord.world.channels.values()].flatMap((channel) => channel.messages);
  const shown = JSON.stringify(messages.map(({ content, components }) => [content, components]));
  assert.ok(filesWith(join(harness.home, "edge"), "My App (v2)").length > 0, "the search can read the edge's storage");
  for (const secret of [wrong, right, key, botToken]) {
    assert.deepEqual(filesWith(harness.home, secret), []);
    assert.ok(!program.output.includes(secret) && !shown.includes(secret));
  }
  assert.ok(readFileSync(join(harness.agentDir, "auth.json"), "utf8").includes(key));
});

test("status lists the threads that need an answer first, and logs --follow goes on across a restart", async () => {
  const follower = tiller(["logs", "--follow", "--lines", "1"], env);
  await follower.prints(/Stopped\./);
  const program = await start({ TILLER_APPROVALS: "on" });
  const asking = await general.open("$ touch file");
  await asking.shows(/touch file[^]*/);
  const held = Promise.withResolvers();
  await statusWhen(({ threads }) => threads[0].state === "asking");
  harness.script = () => held.promise;
  await general.open("think \x1b[31mhard");
  const { threads, login } = await statusWhen((report) => report.threads.length === 3 && report.threads[1].title);
  assert.deepEqual(
    threads.map(({ state, needsYou }) => [state, needsYou]),
    [
      ["asking", true],
      ["working", false],
      ["idle", false],
    ],
  );
  assert.equal(login.model, "Scripted, with a login");
  const { code, output } = await runTiller(["status"], env);
  assert.equal(code, 0);
  assert.match(
    output,
    /and connected to[^]*waiting for an answer .*touch file +My App \(v2\) +- +\$0\.00 +\d+\nworking/,
  );
  assert.match(output, /\n3 threads, \$0\.00 today, \$0\.00 in all\./);
  assert.match(output, /\nON DISK +SIZE\n[^]*^sessions +\d+ KiB\n[^]*^in all +[\d.]+ [KM]iB/m);
  assert.ok(!output.includes("\x1b"));

  await follower.prints(/is ready[^]*\(worker\): A task started/);
  await program.ctrlC();
  held.resolve({ text: "done" });
  harness.script = () => ({ text: "done" });
  const stopped = await statusWhen(({ worker }) => worker.state === "stopped");
  assert.deepEqual(
    stopped.threads.map(({ state }) => state),
    ["interrupted", "interrupted", "idle"],
  );
  await follower.ctrlC();
});

test("/project's changes outlast a restart with the same folders on the command line", async () => {
  for (const name of ["first", "second"]) mkdirSync(join(root, name), { recursive: true });
  const startInRoot = () => start({ TILLER_PROJECT_ROOT: "~/code" }, join(root, "first"));
  const program = await startInRoot();
  assert.match(await operate(general, "project remove", { name: "first" }), /only project/);
  assert.match(await operate(general, "project add", { folder: "second" }), /^✓/);
  assert.match(await operate(general, "project remove", { name: "first" }), /^✓/);
  assert.deepEqual(await listed(), ["second"]);
  await statusWhen(({ projects }) => projects.map(({ name }) => name).join() === "second");
  await program.ctrlC();

  const again = await startInRoot();
  await again.prints(/pi works in \S*second\.[^]*\/project remove took out \S*first/);
  assert.deepEqual(await listed(), ["second"]);
  assert.match(await operate(general, "project add", { folder: "first" }), /Added first,/);
  assert.deepEqual(await listed(), ["first", "second"]);

  mkdirSync(join(root, "deleted"));
  await operate(general, "project add", { folder: "deleted" });
  await statusWhen(({ projects }) => projects.length === 3);
  rmSync(join(root, "deleted"), { recursive: true });
  assert.match((await runTiller(["status"], env)).output, /second\ndeleted +\S+ \(missing\)\n/);
  assert.match(await operate(general, "project remove", { name: "deleted" }), /^✓[^]*was already gone/);
  await again.ctrlC();
});

test("with two machines, an operation goes to the one that is named, or else to the thread's", async () => {
  const program = await start({ TILLER_MACHINE_NAME: "laptop" });
  const options = ["--edge", new URL(program.health).origin, "--code", await pairingCode(harness)];
  const own = { TILLER_HOME: join(harness.root, "desktop"), TILLER_MACHINE_NAME: "desktop", TILLER_PROJECT_ROOT: root };
  const desktop = tiller(["worker", ...options, join(root, "first")], { ...harness.env, ...own });
  await desktop.prints(/This machine serves/);
  assert.match(await operate(general, "project add", { folder: "second" }), /several machines. Give machine:/);
  assert.deepEqual(await general.suggestions("login", "machine", "desk"), [{ name: "desktop", value: "desktop" }]);
  assert.match(await operate(general, "project add", { folder: "second", machine: "desk" }), /^✓.* on \*\*desktop/);

  const thread = await harness.newChannel().open("hello", { project: "second@desktop" });
  await thread.waitForIdle(/^done/);
  assert.match(await operate(thread, "project remove", { name: "first" }), /^✓.* on \*\*desktop/);
  assert.deepEqual(
    (await listed()).filter((name) => name.endsWith("desktop")),
    ["second on desktop"],
  );
  await desktop.ctrlC();
  await program.ctrlC();
});
