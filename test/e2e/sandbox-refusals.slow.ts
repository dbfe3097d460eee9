// A sandbox that cannot start: nothing runs, and the thread is told why.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { eventually } from "../support/basics.ts";
import { NEEDS_SANDBOX } from "../support/sandbox.ts";
import { useSystem } from "../support/system.ts";

const PATH = mkdtempSync(join(tmpdir(), "tiller-path-"));
const install = (name) => symlinkSync(execFileSync("which", [name], { encoding: "utf8" }).trim(), join(PATH, name));
for (const name of ["ps", "git", "touch", "sleep"]) install(name);
after(() => rmSync(PATH, { recursive: true }));

const sandbox = { hosts: [], write: [] };
const system = await useSystem({
  env: { PATH },
  projectsIn: ({ root }) => [{ sandbox }, { name: "home", folder: root, sandbox }],
});
const thread = system.newThread();
const ran = join(system.folder, "ran");

test("without bubblewrap, or where the kernel refuses it, the message fails with the fix", NEEDS_SANDBOX, async () => {
  assert.match(
    await thread.settled(await thread.say("$ touch ran")),
    /nothing runs: bubblewrap is not installed.*apt install/,
  );
  assert.match(await thread.outcome("diff"), /bubblewrap is not installed/);

  const refusal = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
  writeFileSync(join(PATH, "bwrap"), refusal, { mode: 0o755 });
  assert.match(await thread.settled(await thread.say("$ touch ran")), /(kernel setting|create namespaces).*uid map/);
  assert.ok(!existsSync(ran));
  assert.deepEqual(system.requests, []);
});

test(
  "once bubblewrap is installed, the next message runs, and so does one after a command has killed the sandbox",
  NEEDS_SANDBOX,
  async () => {
    rmSync(join(PATH, "bwrap"));
    install("bwrap");
    await thread.ask("$ touch ran");
    assert.ok(existsSync(ran));
    assert.match(await thread.ask("$ kill -9 -1"), /The sandbox ended because a command ended it/);
    assert.match(await thread.ask("$ echo again"), /^Output: again\n[^]*The sandbox was restarted/);
  },
);

test("after kill -9 of the worker, no sandboxed process and no placeholder is left", NEEDS_SANDBOX, async () => {
  const mark = `sleep 600.${process.pid}`;
  await thread.ask(`$ ${mark} > /dev/null &`);
  assert.ok(existsSync(join(system.folder, ".pi")));
  system.killWorker();
  await eventually(() => !execFileSync("ps", ["axww"], { encoding: "utf8" }).includes(mark));
  await eventually(() => !existsSync(join(system.folder, ".pi")));
});

test("the user's home folder is refused as a project, and so is a .pi that is a link", NEEDS_SANDBOX, async () => {
  const inHome = await system.newChannel().open("$ touch ran", { project: "home" });
  await inHome.shows(/Failed: .*contains your home folder/);
  mkdirSync(join(system.folder, "settings"));
  symlinkSync("settings", join(system.folder, ".pi"));
  const linked = system.newThread();
  assert.match(await linked.settled(await linked.say("hello")), /\.pi is a symbolic link/);
});
