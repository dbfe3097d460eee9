// Each released commit, run from git history together with the current build, through their `tiller` commands.
import assert from "node:assert/strict";
import { test } from "node:test";
import { freePort } from "../support/basics.ts";
import { tiller } from "../support/program.ts";
import { pairingCode, startDesktop } from "./desktop.ts";
import { startCompatStage } from "./projects.ts";
import { RELEASES } from "./recording.ts";
import { startRelay } from "./relay.ts";
import { extractRelease } from "./release.ts";
import { TOUR } from "./tour.ts";

/** The edge closes a socket with this code when a draining worker may go. */
const DRAINED = 4006;

/** Runs `tiller start`. `command` is a release's program; the default is this checkout's. */
async function startLaptop(stage, command) {
  const { discord } = stage;
  const port = await freePort();
  const settings = {
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_DISCORD_RATE: String(discord.buckets.limits.global.calls),
    TILLER_HOME: stage.home,
    TILLER_PORT: String(port),
  };
  const program = tiller(["start", stage.laptop[0].path], { ...stage.env, ...settings }, { command });
  stage.programs.push(program);
  await program.prints(/is ready/);
  const url = `http://127.0.0.1:${port}`;
  discord.client.endpoint = `${url}/interactions`;
  await discord.gateway.connected();
  return { program, url };
}

async function setUp(t, commit) {
  const release = extractRelease(commit);
  const stage = Object.assign(await startCompatStage(), { programs: [] });
  t.after(async () => {
    await Promise.all(stage.programs.map((program) => program.hasEnded || program.ctrlC()));
    await stage.clear();
    release.remove();
  });
  return { release, stage };
}

for (const commit of RELEASES) {
  for (const released of ["worker", "edge"]) {
    test(`the ${released} of ${commit} works with the current ${released === "edge" ? "worker" : "edge"}`, async (t) => {
      const { release, stage } = await setUp(t, commit);
      const commandOf = (side) => (side === released ? release.command : undefined);
      // No command runs an edge alone, so the scenarios use only the projects of a second machine.
      const { url } = await startLaptop(stage, commandOf("edge"));
      const relay = await startRelay(url, stage.watch.changed);
      t.after(() => relay.stop());
      const desktop = await startDesktop(stage, relay.url, await pairingCode(stage), commandOf("worker"));
      stage.programs.push(desktop.worker);
      const closes = () => relay.log.filter(({ close }) => close);

      for (const [scenario, run] of Object.entries(TOUR)) {
        await t.test(scenario, async () => {
          const closed = stage.watch.until(() => closes()[0]).then((close) => assert.fail(JSON.stringify(close)));
          await Promise.race([run(stage, { relay, desktop }), closed]);
        });
      }

      await t.test("each socket was opened once, and the worker drains", async () => {
        assert.deepEqual(closes(), []);
        process.kill(desktop.worker.pid, "SIGTERM");
        assert.equal(await desktop.worker.ended, 0);
        const opened = relay.log.filter(({ open }) => open).map(({ socket }) => socket);
        assert.deepEqual(opened, [...new Set(opened)]);
        const codes = closes().flatMap(({ socket, close }) => (socket === "control" ? [] : close));
        assert.deepEqual(codes, Array(opened.length - 1).fill(DRAINED));
        assert.deepEqual(stage.discord.world.violations, []);
      });
    });
  }

  test(`the current build finishes a run that ${commit} began, on the same home`, async (t) => {
    const { release, stage } = await setUp(t, commit);
    const old = await startLaptop(stage, release.command);
    const thread = await stage.general.open("remember swordfish", { worktree: true });
    await thread.rests(/^Read: remember swordfish/);
    const build = stage.longCommand("upgrade");
    await thread.say(build.prompt.replace("$ ", "$ echo begun > work.txt; "));
    await build.started();
    await thread.becomes(await thread.say("use tabs"), /current step/);
    await thread.becomes(await thread.say("$ cat work.txt", "queue"), /Queued/);
    assert.equal(await old.program.ctrlC(), 0);
    thread.write("written during the upgrade");

    const { program } = await startLaptop(stage);
    await thread.rests(/^Output: begun/);
    await thread.rests(/^Read: [^]*written during the upgrade/);
    const [first, task, wake, steer, ...rest] = thread.read;
    assert.deepEqual([first, steer], ["remember swordfish", "use tabs"]);
    assert.match(task, /echo begun/);
    assert.match(wake, /last run was cut off/);
    assert.deepEqual(rest.sort(), ["$ cat work.txt", "written during the upgrade"]);
    assert.equal(stage.modelSaw()[0], "remember swordfish");
    assert.deepEqual([thread.count(/^Read: remember swordfish/), thread.count(/The worker stopped during/)], [1, 1]);
    assert.doesNotMatch(program.output, /Lost the edge|The worker ended/);
    assert.deepEqual(stage.discord.world.violations, []);
  });
}
