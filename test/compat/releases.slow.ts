// Each released commit, run from git history together with the current build, through their `tiller` commands.
import assert from "node:assert/strict";
import { test } from "node:test";
import { freePort } from "../support/basics.ts";
import { connectLaptop, laptopEnvironment } from "../support/laptop.ts";
import { operate } from "../support/operations.ts";
import { tiller } from "../support/program.ts";
import { pairingCode, startDesktop } from "./desktop.ts";
import { startCompatHarness } from "./projects.ts";
import { PEER_RELEASES, RELEASES } from "./recording.ts";
import { startRelay } from "./relay.ts";
import { extractRelease } from "./release.ts";
import { TOUR } from "./tour.ts";

/** The edge closes a socket with this code when a draining worker may go. */
const DRAINED = 4006;

/** Runs `tiller start`. `command` is a release's program; the default is this checkout's. */
async function startLaptop(harness, command) {
  const port = await freePort();
  const program = tiller(["start", harness.laptop[0].path], laptopEnvironment(harness, port), { command });
  harness.programs.push(program);
  return { program, url: await connectLaptop(harness, program, port) };
}

async function setUp(t, commit) {
  const release = extractRelease(commit);
  const harness = Object.assign(await startCompatHarness(), { programs: [] });
  t.after(async () => {
    await Promise.all(harness.programs.map((program) => program.hasEnded || program.ctrlC()));
    await harness.dispose();
    release.remove();
  });
  return { release, harness };
}

for (const commit of PEER_RELEASES) {
  for (const released of ["worker", "edge"]) {
    test(`the ${released} of ${commit} works with the current ${released === "edge" ? "worker" : "edge"}`, async (t) => {
      const { release, harness } = await setUp(t, commit);
      const commandOf = (side) => (side === released ? release.command : undefined);
      // No command runs an edge alone, so the scenarios use only the projects of a second machine.
      const { url } = await startLaptop(harness, commandOf("edge"));
      const relay = await startRelay(url, harness.watch.changed);
      t.after(() => relay.stop());
      const desktop = await startDesktop(harness, relay.url, await pairingCode(harness), commandOf("worker"));
      harness.programs.push(desktop.worker);
      const closes = () => relay.log.filter(({ close }) => close);

      for (const [scenario, run] of Object.entries(TOUR)) {
        await t.test(scenario, async () => {
          const closed = harness.watch.until(() => closes()[0]).then((close) => assert.fail(JSON.stringify(close)));
          await Promise.race([run(harness, { relay, desktop }), closed]);
        });
      }

      if (released === "worker")
        await t.test("/login and /project say what to update", async () => {
          const uses = [
            ["login", {}],
            ["project add", { folder: "app" }],
          ];
          for (const [name, values] of uses)
            assert.match(
              await operate(harness.general, name, { ...values, machine: "desktop" }),
              /update tiller on desktop/,
            );
        });

      if (released === "worker")
        await t.test("a voice message, and a schedule with a budget, say what to update", async () => {
          const thread = await harness.general.open("hello", { project: "notes" });
          await thread.waitForIdle(/^Read: hello/);
          thread.write("", { files: [{ name: "voice.ogg", bytes: Buffer.from("OggS") }], extra: { flags: 8192 } });
          await thread.shows(/^🎤[^]*update tiller on desktop/);
          await thread.command("schedule add", { when: "in 1s", prompt: "with a budget" });
          await thread.shows(/did not succeed: .*update tiller on desktop/);
          await thread.command("schedule add", { when: "in 1s", prompt: "without one", budget: 0 });
          await thread.shows(/has run/);
        });
      else
        await t.test("tiller send says what to update", async () => {
          const send = desktop.run("send", "--channel", harness.general.id, "hello");
          assert.equal(await send.ended, 1);
          assert.match(send.output, /The edge is too old for this/);
        });

      await t.test("each socket was opened once, and the worker drains", async () => {
        assert.deepEqual(closes(), []);
        process.kill(desktop.worker.pid, "SIGTERM");
        assert.equal(await desktop.worker.ended, 0);
        const opened = relay.log.filter(({ open }) => open).map(({ socket }) => socket);
        assert.deepEqual(opened, [...new Set(opened)]);
        const codes = closes().flatMap(({ socket, close }) => (socket === "control" ? [] : close));
        assert.deepEqual(codes, Array(opened.length - 1).fill(DRAINED));
        assert.deepEqual(harness.discord.world.violations, []);
      });
    });
  }
}

for (const commit of RELEASES) {
  test(`the current build finishes a run that ${commit} began, on the same home`, async (t) => {
    const { release, harness } = await setUp(t, commit);
    const old = await startLaptop(harness, release.command);
    const thread = await harness.general.open("remember swordfish", { worktree: true });
    await thread.waitForIdle(/^Read: remember swordfish/);
    const build = harness.longCommand("upgrade");
    await thread.say(build.prompt.replace("$ ", "$ echo begun > work.txt; "));
    await build.started();
    await thread.becomes(await thread.say("use tabs"), /current step/);
    await thread.becomes(await thread.say("$ cat work.txt", "queue"), /Queued/);
    assert.equal(await old.program.ctrlC(), 0);
    thread.write("written during the upgrade");

    const { program } = await startLaptop(harness);
    await thread.waitForIdle(/^Output: begun/);
    await thread.waitForIdle(/^Read: [^]*written during the upgrade/);
    const [first, task, wake, steer, ...rest] = thread.read;
    assert.deepEqual([first, steer], ["remember swordfish", "use tabs"]);
    assert.match(task, /echo begun/);
    assert.match(wake, /last run was cut off/);
    assert.deepEqual(rest.sort(), ["$ cat work.txt", "written during the upgrade"]);
    assert.equal(harness.modelSaw()[0], "remember swordfish");
    assert.deepEqual([thread.count(/^Read: remember swordfish/), thread.count(/pi's process stopped during/)], [1, 1]);
    assert.doesNotMatch(program.output, /Lost the edge|The worker ended/);
    assert.deepEqual(harness.discord.world.violations, []);
  });
}
