// A service manager needs a login session, so `systemctl` and `launchctl` are scripts that record their arguments.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { after, test } from "node:test";
import { parse } from "plist";
import { saveProjectEntry } from "../../src/cli/settings-file.ts";
import { runTiller, ROOT, tiller } from "../support/program.ts";
import { startHarness } from "../support/harness.ts";

const harness = await startHarness();
after(() => harness.dispose());
const { botToken } = harness.discord.world;
const [programs, record, folder] = ["bin", "calls", 'a "b" $c 5% <&>\\'].map((name) => join(harness.root, name));
for (const path of [programs, folder, harness.home]) mkdirSync(path);
for (const name of ["systemctl", "launchctl"])
  writeFileSync(join(programs, name), `#!/bin/sh\necho ${name} "$@" >> '${record}'\n`, { mode: 0o755 });
writeFileSync(join(harness.home, "settings.json"), JSON.stringify({ DISCORD_BOT_TOKEN: botToken }));
const env = {
  ...harness.env,
  PATH: programs + delimiter + harness.env.PATH,
  TILLER_HOME: harness.home,
  TILLER_PORT: "0",
  DISCORD_API_URL: harness.discord.url,
  DISCORD_BOT_TOKEN: botToken,
};

function calls() {
  const lines = readFileSync(record, "utf8").trim().split("\n");
  rmSync(record);
  return lines;
}

test("a systemd unit is installed, renewed and removed, and holds no secret", async () => {
  const file = join(harness.root, ".config/systemd/user/pi-tiller.service");
  const { code, output } = await runTiller(["service", "--manager", "systemd", folder], {
    ...env,
    SOME_API_KEY: "hidden",
    HTTPS_PROXY: "http://proxy.test:3128",
  });
  assert.equal(code, 0, output);
  assert.match(output, /does not get SOME_API_KEY/);
  assert.deepEqual(calls(), ["systemctl --user daemon-reload", "systemctl --user enable --now pi-tiller"]);
  const unit = readFileSync(file, "utf8");
  const escaped = `${harness.root}/a \\"b\\" $$c 5%% <&>\\\\`;
  assert.ok(
    unit.includes(`ExecStart="${process.execPath}" "${join(ROOT, "bin/tiller.js")}" "start" "${escaped}"\n`),
    unit,
  );
  assert.match(unit, /OOMPolicy=continue\n.*\nKillMode=mixed\nTimeoutStopSec=75\n/);
  assert.match(unit, /^Environment="HTTPS_PROXY=http:\/\/proxy.test:3128"$/m);
  assert.ok(!unit.includes(botToken) && !unit.includes("hidden"));

  await runTiller(["service", "install", "--manager", "systemd", folder], env);
  assert.equal(calls()[0], "systemctl --user disable --now pi-tiller");
  await runTiller(["service", "uninstall", "--manager", "systemd"], env);
  assert.deepEqual([calls(), existsSync(file)], [["systemctl --user disable --now pi-tiller"], false]);
});

test("a launchd agent keeps the folder of the last install, and its command, with only its own environment, runs the main job and logs JSON", async () => {
  const passedOn = "q7Zk2Lw9Xr4Tb8Nc";
  saveProjectEntry(join(harness.home, "settings.json"), 0, [{ key: "env", value: { TOKEN: "$MY_TOKEN" } }]);
  const shell = { ...env, MY_TOKEN: passedOn };
  const { code, output } = await runTiller(["service", "--manager", "launchd"], shell, { cwd: harness.root });
  assert.equal(code, 0, output);
  assert.doesNotMatch(output, /does not get.*MY_TOKEN/);
  const file = join(harness.root, "Library/LaunchAgents/pi-tiller.plist");
  assert.ok(!readFileSync(file, "utf8").includes(passedOn));
  assert.deepEqual(calls(), [`launchctl bootstrap gui/${process.getuid()} ${file}`]);
  const agent = parse(readFileSync(file, "utf8"));
  assert.equal(agent.ProcessType, "Interactive");
  const program = tiller(
    [],
    { HOME: harness.root, ...agent.EnvironmentVariables },
    { command: agent.ProgramArguments, cwd: "/" },
  );
  await program.prints(/is ready/);
  const thread = await harness.general.mention("$ pwd; echo $TOKEN");
  await thread.waitForIdle(/^Output/);
  assert.equal(harness.requests.at(-1).messages.at(-1).text.trim(), `${folder}\n${passedOn}`);
  process.kill(program.pid, "SIGTERM");
  assert.equal(await program.ended, 0);
  const [started, ...rest] = program.output.match(/^\{.*/gm).map((line) => JSON.parse(line));
  assert.deepEqual([started.msg, started.thread, started.project], ["A task started.", thread.id, basename(folder)]);
  assert.deepEqual([rest[0].msg, rest[0].thread, rest[0].outcome], ["A task ended.", thread.id, "done"]);
  assert.match(rest[1].msg, /^Stopping/);
  assert.doesNotMatch(program.output, /pwd/);
});

test("a launchd agent is renewed although the old one takes a while to exit", async () => {
  // After `bootout`, the old job stays loaded for the next three calls, and `bootstrap` fails meanwhile.
  const script = `#!/bin/sh
    echo $1 >> '${record}'
    if [ $(wc -l < '${record}') -le 4 ]; then [ $1 != bootstrap ]; else [ $1 = bootstrap ]; fi`;
  writeFileSync(join(programs, "launchctl"), script);
  const { code, output } = await runTiller(["service", "--manager", "launchd"], env);
  assert.equal(code, 0, output);
  assert.deepEqual(calls(), ["bootout", "bootstrap", "print", "bootstrap", "print", "bootstrap"]);
});

test("a service that could not work is refused, and the message says how to fix it", async () => {
  for (const [args, more, sentence] of [
    [[], { TILLER_HOME: join(harness.root, "unsaved") }, /^No bot token is saved.*run `tiller setup` first/],
    [[], { TILLER_EDGE_URL: "https://edge.example" }, /^This machine has joined no edge/],
    [
      ["--manager", "systemd"],
      { PATH: folder },
      /there is no systemctl here.*keep `tiller start` running in another way/,
    ],
  ]) {
    const { code, output } = await runTiller(["service", ...args, folder], { ...env, ...more });
    assert.equal(code, 1);
    assert.match(output, sentence);
  }
});
