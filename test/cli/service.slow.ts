// A service manager needs a login session, so `systemctl` and `launchctl` are scripts that record their arguments.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { parse } from "plist";
import { ran, ROOT, tiller } from "../support/program.ts";
import { startStage } from "../support/stage.ts";

const stage = await startStage();
after(() => stage.clear());
const { botToken } = stage.discord.world;
const [programs, record, folder] = ["bin", "calls", 'a "b" $c 5% <&>\\'].map((name) => join(stage.root, name));
for (const path of [programs, folder, stage.home]) mkdirSync(path);
for (const name of ["systemctl", "launchctl"])
  writeFileSync(join(programs, name), `#!/bin/sh\necho ${name} "$@" >> '${record}'\n`, { mode: 0o755 });
writeFileSync(join(stage.home, "settings.json"), JSON.stringify({ DISCORD_BOT_TOKEN: botToken }));
const env = {
  ...stage.env,
  PATH: programs + delimiter + stage.env.PATH,
  TILLER_HOME: stage.home,
  TILLER_PORT: "0",
  DISCORD_API_URL: stage.discord.url,
  DISCORD_BOT_TOKEN: botToken,
};

function calls() {
  const lines = readFileSync(record, "utf8").trim().split("\n");
  rmSync(record);
  return lines;
}

test("a systemd unit is installed, renewed and removed, and holds no secret", async () => {
  const file = join(stage.root, ".config/systemd/user/pi-tiller.service");
  const { code, output } = await ran(["service", "--manager", "systemd", folder], { ...env, SOME_API_KEY: "hidden" });
  assert.equal(code, 0, output);
  assert.match(output, /does not get SOME_API_KEY/);
  assert.deepEqual(calls(), ["systemctl --user daemon-reload", "systemctl --user enable --now pi-tiller"]);
  const unit = readFileSync(file, "utf8");
  const escaped = `${stage.root}/a \\"b\\" $$c 5%% <&>\\\\`;
  assert.ok(
    unit.includes(`ExecStart="${process.execPath}" "${join(ROOT, "bin/tiller.js")}" "start" "${escaped}"\n`),
    unit,
  );
  assert.match(unit, /KillMode=mixed\nTimeoutStopSec=75\n/);
  assert.ok(!unit.includes(botToken) && !unit.includes("hidden"));

  await ran(["service", "install", "--manager", "systemd", folder], env);
  assert.equal(calls()[0], "systemctl --user disable --now pi-tiller");
  await ran(["service", "uninstall", "--manager", "systemd"], env);
  assert.deepEqual([calls(), existsSync(file)], [["systemctl --user disable --now pi-tiller"], false]);
});

test("a launchd agent keeps the folder of the last install, and its command, with only its own environment, runs the main job and logs JSON", async () => {
  assert.equal((await ran(["service", "--manager", "launchd"], env, { cwd: stage.root })).code, 0);
  const file = join(stage.root, "Library/LaunchAgents/pi-tiller.plist");
  assert.deepEqual(calls(), [`launchctl bootstrap gui/${process.getuid()} ${file}`]);
  const agent = parse(readFileSync(file, "utf8"));
  const program = tiller(
    [],
    { HOME: stage.root, ...agent.EnvironmentVariables },
    { command: agent.ProgramArguments, cwd: "/" },
  );
  await program.prints(/is ready/);
  const thread = await stage.general.mention("$ pwd");
  await thread.rests(/^Output/);
  assert.equal(stage.requests.at(-1).messages.at(-1).text.trim(), folder);
  process.kill(program.pid, "SIGTERM");
  assert.equal(await program.ended, 0);
  assert.match(JSON.parse(/^\{.*/m.exec(program.output)[0]).msg, /^Stopping/);
});

test("a service that could not work is refused, and the message says how to fix it", async () => {
  for (const [args, more, sentence] of [
    [[], { TILLER_HOME: join(stage.root, "unsaved") }, /^No bot token is saved.*run `tiller setup` first/],
    [[], { TILLER_EDGE_URL: "https://edge.example" }, /^This machine has joined no edge/],
    [
      ["--manager", "systemd"],
      { PATH: folder },
      /there is no systemctl here.*keep `tiller start` running in another way/,
    ],
  ]) {
    const { code, output } = await ran(["service", ...args, folder], { ...env, ...more });
    assert.equal(code, 1);
    assert.match(output, sentence);
  }
});
