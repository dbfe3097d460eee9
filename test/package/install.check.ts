// Installs the package as users do. npm fetches the dependencies, so this is `npm run check:package`, and not `npm test`.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { offlineWrangler } from "../support/cloudflare.ts";
import { ran, ROOT, tiller } from "../support/program.ts";
import { startStage } from "../support/stage.ts";

const stage = await startStage();
after(() => stage.clear());
const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const outside = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
);
const npm = (args, cwd) => execa("npm", args, { cwd, env: outside, extendEnv: false });

const sources = {
  async "npm pack"() {
    const { stdout } = await npm(["pack", "--silent", "--pack-destination", stage.root], ROOT);
    return join(stage.root, stdout.trim());
  },
  // This is the last commit, without uncommitted changes.
  "a local git URL": () => `git+${pathToFileURL(ROOT).href}`,
};

for (const [name, source] of Object.entries(sources)) {
  test(`${name} gives a tiller that runs outside the checkout, with no development dependency`, async () => {
    const prefix = join(stage.root, name);
    mkdirSync(prefix);
    await npm(["install", "--global", "--prefix", prefix, "--no-audit", "--no-fund", await source()], stage.root);
    const installed = join(prefix, "lib/node_modules/pi-tiller");
    for (const absent of ["test", "node_modules/typescript", "node_modules/discord.js", "node_modules/oxlint"])
      assert.ok(!existsSync(join(installed, absent)), absent);

    const options = { command: [join(prefix, "bin/tiller")], cwd: stage.folder };
    const env = { ...stage.env, ...offlineWrangler(stage.root), TILLER_HOME: join(prefix, "home"), TILLER_PORT: "0" };
    // Checking against that file takes a development dependency.
    delete env.TILLER_DISCORD_OPENAPI;
    assert.deepEqual(await ran(["--version"], env, options), { code: 0, output: `${manifest.version}\n` });

    const playground = tiller(["start"], env, options);
    const [page] = await playground.prints(/http:\/\/127\S+/);
    assert.equal((await fetch(page)).status, 200);
    assert.equal(await playground.ctrlC(), 0);

    const live = { ...env, DISCORD_API_URL: stage.discord.url };
    const setup = await ran(["setup", "--token-stdin"], live, { ...options, input: stage.discord.world.botToken });
    assert.equal(setup.code, 0, setup.output);
    const program = tiller(["start"], live, options);
    await program.prints(/is ready/);
    const command = stage.longCommand(name.replaceAll(" ", "-"));
    const thread = await stage.general.open(command.prompt);
    await command.started();
    await thread.becomes(await thread.say("steer"), /current step/);
    await command.finish();
    await thread.rests(/^Read: steer$/);
    assert.equal(await program.ctrlC(), 0);
    assert.doesNotMatch(program.output, /Warning/);

    const dryRun = await ran(["deploy", "--dry-run"], live, options);
    assert.equal(dryRun.code, 0, dryRun.output);
  });
}
