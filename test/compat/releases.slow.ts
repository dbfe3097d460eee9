// An upgrade in the middle of a run, from each released commit, which is run from git history.
import assert from "node:assert/strict";
import { test } from "node:test";
import { freePort } from "../support/basics.ts";
import { connectLaptop, laptopEnvironment } from "../support/laptop.ts";
import { tiller } from "../support/program.ts";
import { startCompatHarness } from "./projects.ts";
import { RELEASES } from "./recording.ts";
import { extractRelease } from "./release.ts";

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
