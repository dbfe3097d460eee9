// An edge and a worker whose protocol versions differ. Nothing is lost, and everything says which side to update.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bundleForWorkerd } from "../../scripts/bundles.js";
import { buildEdge } from "../../src/cli/edge-bundle.ts";
import { newSecret } from "../../src/cli/join.ts";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { PROTOCOL_VERSION } from "../../src/protocol/frames.ts";
import { edgeSettingsSchema, parseSettings } from "../../src/protocol/settings.ts";
import { eventually, freePort } from "../support/basics.ts";
import { ChannelDriver } from "../support/channel-driver.ts";
import { connectLaptop, laptopEnvironment } from "../support/laptop.ts";
import { ROOT, tiller } from "../support/program.ts";
import { launchDesktop, pairingCode, startDesktop } from "./desktop.ts";
import { startCompatHarness } from "./projects.ts";
import { RELEASES } from "./recording.ts";
import { extractRelease } from "./release.ts";

const UPDATE_WORKER = /update tiller on (\*\*desktop\*\*|desktop|this machine)/;
const DEPLOY = /run `tiller deploy`/;

/** This checkout's edge, with another protocol version. */
async function edgeOfProtocol(protocol) {
  const load = ({ path }) => ({
    loader: "ts",
    contents: readFileSync(path, "utf8").replace(/(?<=PROTOCOL_VERSION = )\d+/, protocol),
  });
  const plugin = { name: "protocol", setup: (build) => build.onLoad({ filter: /protocol.frames\.ts$/ }, load) };
  const { outputFiles } = await bundleForWorkerd({ entryPoints: [join(ROOT, "src/edge/index.ts")], plugins: [plugin] });
  return { ...(await buildEdge()), script: outputFiles[0].text };
}

/** `defer` registers what must be stopped at the end of the test, before the harness is. */
async function setUp(t) {
  const harness = await startCompatHarness();
  // The long command is controlled through pipes outside the project.
  harness.env.TILLER_SANDBOX = "off";
  const stops = [];
  t.after(async () => {
    for (const stop of stops.toReversed()) await stop();
    await harness.dispose();
  });
  const defer = (stop) => stops.push(stop);
  const own = (program) => (defer(() => program.hasEnded || program.ctrlC()), program);
  return { harness, defer, own, port: await freePort() };
}

/** Starts a run on the desktop, and returns a function that lets it finish and waits until pi has answered. */
async function startRun(harness, thread, home) {
  const build = harness.longCommand("build");
  await thread.say(build.prompt);
  await build.started();
  await thread.shows(/\*\*Working\*\*/);
  return async () => {
    await build.finish();
    const session = join(home, "sessions", `${thread.id}-0.jsonl`);
    await eventually(() => readFileSync(session, "utf8").includes("Output: finished"));
  };
}

/** The messages in the thread's session file on the desktop. */
const readOn = (home, { channel }) => new ChannelDriver({ home }, channel).read;

async function assertDeliveredOnce(harness, thread, home, waiting) {
  await thread.waitForIdle(new RegExp(`^Read: [^]*${waiting.at(-1)}`));
  assert.deepEqual(readOn(home, thread).slice(2), waiting);
  assert.equal(thread.count(/^Output: finished/), 1);
  const at = (pattern) => thread.channel.messages.findIndex(({ content }) => pattern.test(content));
  assert.ok(at(/^Output: finished/) < at(new RegExp(`^Read: [^]*${waiting[0]}`)));
  assert.doesNotMatch(await thread.status(), /update|deploy/);
  assert.deepEqual(harness.discord.world.violations, []);
}

async function outputOf(program) {
  await program.ended;
  return program.output;
}

for (const [side, protocol, fix] of [
  ["a newer", PROTOCOL_VERSION + 1, UPDATE_WORKER],
  ["an older", PROTOCOL_VERSION - 1, DEPLOY],
]) {
  test(`with ${side} edge, the worker finishes its run and keeps trying, and messages wait`, async (t) => {
    const { harness, defer, own, port } = await setUp(t);
    const { discord } = harness;
    const code = newSecret();
    const settings = parseSettings(edgeSettingsSchema, { ...laptopEnvironment(harness, port), TILLER_JOIN_CODE: code });
    let edge;
    const deploy = async (bundle) => {
      await edge?.stop();
      edge = await startLocalEdge({
        settings,
        home: openHome(harness.home),
        port,
        log: createLog("test", "silent"),
        bundle,
      });
      discord.client.endpoint = `${edge.url}/interactions`;
    };
    defer(() => edge.stop());
    const other = await edgeOfProtocol(protocol);
    await deploy();
    const { home, worker, run } = await startDesktop(harness, edge.url, code);
    own(worker);
    const thread = await harness.general.open("hello");
    await thread.waitForIdle(/^Read: hello/);
    const finishRun = await startRun(harness, thread, home);
    const early = await thread.say("first", "queue");

    await deploy(other);
    await worker.prints(fix);
    await thread.becomes(early, fix);
    await thread.becomes(await thread.say("second", "queue"), fix);
    await discord.gateway.connected();
    await finishRun();
    const idle = harness.newThread();
    assert.match(await idle.status(), fix);
    await idle.becomes(await idle.say("elsewhere"), fix);
    idle.write("plain");
    const notice = await idle.shows(/Your messages are stored/);
    assert.match(notice.content, fix);
    assert.match(await thread.status(), fix);
    assert.match((await harness.general.command("machine list")).original.content, fix);
    assert.equal((await (await fetch(`${edge.url}/health`)).json()).mismatched, 1);
    assert.match(await outputOf(run("status")), fix);
    assert.match(await outputOf(run("doctor")), fix);
    assert.deepEqual([worker.hasEnded, thread.count(/^Output: finished/)], [false, 0]);

    await deploy();
    await assertDeliveredOnce(harness, thread, home, ["first", "second"]);
    await idle.waitForIdle(/^Read: [^]*plain/);
    assert.deepEqual(readOn(home, idle), ["elsewhere", "plain"]);
    await idle.becomes(notice, /^-# Waited for/);
    assert.match((await harness.general.command("machine list")).original.content, /is connected[^\n]*$/);
    assert.doesNotMatch(worker.output, /The worker ended/);

    // A route of another release, which a deploy can leave running for a moment, gets no socket from an object.
    for (const binding of ["HUB", "THREAD"]) {
      const objects = await edge.miniflare.getDurableObjectNamespace(binding);
      const response = await objects.get(objects.idFromName("hub")).fetch(`http://object/?protocol=${protocol}`);
      assert.equal(response.status, 503);
    }
  });
}

for (const commit of RELEASES) {
  const startLaptop = async ({ harness, own, port }, command) => {
    const program = own(tiller(["start", harness.laptop[0].path], laptopEnvironment(harness, port), { command }));
    return { program, url: await connectLaptop(harness, program, port) };
  };
  const withRelease = async (t) => {
    const context = await setUp(t);
    const release = extractRelease(commit);
    context.defer(release.remove);
    const old = await startLaptop(context, release.command);
    return { ...context, release, old, code: await pairingCode(context.harness) };
  };

  test(`a worker of ${commit} finishes its run after the edge is updated, and its update delivers the rest`, async (t) => {
    const context = await withRelease(t);
    const { harness, own, release, old, code } = context;
    const { home, worker } = await startDesktop(harness, old.url, code, release.command);
    own(worker);
    const thread = await harness.general.open("hello", { project: "notes" });
    await thread.waitForIdle(/^Read: hello/);
    const finishRun = await startRun(harness, thread, home);

    await old.program.ctrlC();
    await startLaptop(context);
    await thread.becomes(await thread.say("first", "queue"), UPDATE_WORKER);
    await thread.becomes(await thread.say("second", "queue"), UPDATE_WORKER);
    await finishRun();
    assert.equal(worker.hasEnded, false);

    await worker.ctrlC();
    own((await startDesktop(harness, old.url, code)).worker);
    await assertDeliveredOnce(harness, thread, home, ["first", "second"]);
  });

  test(`a worker that starts beside an edge of ${commit} says to deploy, and joins once that is done`, async (t) => {
    const context = await withRelease(t);
    const { harness, own, release, old, code } = context;
    await (await startDesktop(harness, old.url, code, release.command)).worker.ctrlC();
    const { home, worker, run } = launchDesktop(harness, old.url, code);
    await own(worker).prints(DEPLOY);
    await eventually(async () => DEPLOY.test(await outputOf(run("status"))));
    const thread = await harness.general.open("are you there", { project: "notes" });

    await old.program.ctrlC();
    await startLaptop(context);
    await worker.prints(/This machine serves/);
    await thread.waitForIdle(/^Read: are you there/);
    assert.deepEqual(readOn(home, thread), ["are you there"]);
  });
}
