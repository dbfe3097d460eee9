// Installs the package as users do. npm contacts the registry, so this is part of `npm run test:full` and not of `npm
// test`.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { freePort } from "../support/basics.ts";
import { offlineWrangler } from "../support/cloudflare.ts";
import { runTiller, ROOT, tiller } from "../support/program.ts";
import { SANDBOX_IF_USABLE } from "../support/sandbox.ts";
import { startHarness } from "../support/harness.ts";

const MAX_INSTALL_MB = 420;

const harness = await startHarness();
after(() => harness.dispose());
const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const outside = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
);
const npm = (args, cwd) => execa("npm", args, { cwd, env: outside, extendEnv: false });

// The tests' HOME is a temporary folder, so the npm that tiller runs would not find this user's registry and cache.
const npmEnv = {
  ...Object.fromEntries(
    Object.entries(outside).filter(([name]) => /^npm_config_|_proxy$|^NODE_EXTRA_CA_CERTS$/i.test(name)),
  ),
  npm_config_userconfig: (await npm(["config", "get", "userconfig"], harness.root)).stdout,
  npm_config_cache: (await npm(["config", "get", "cache"], harness.root)).stdout,
};

const sources = {
  async "npm pack"() {
    const { stdout } = await npm(["pack", "--silent", "--pack-destination", harness.root], ROOT);
    return join(harness.root, stdout.trim());
  },
  // A git URL installs the last commit, without uncommitted changes.
  "a local git URL": () => `git+${pathToFileURL(ROOT).href}`,
};

for (const [name, source] of Object.entries(sources)) {
  test(`${name} installs a tiller that runs outside the clone, without sources or development dependencies`, async (t) => {
    const prefix = join(harness.root, name);
    mkdirSync(prefix);
    await npm(["install", "--global", "--prefix", prefix, "--no-audit", "--no-fund", await source()], harness.root);
    const installed = join(prefix, "lib/node_modules/pi-tiller");
    const developmentOnly = ["typescript", "discord.js", "oxlint", "esbuild", "wrangler"];
    for (const absent of ["src", "test", ...developmentOnly.map((each) => `node_modules/${each}`)])
      assert.ok(!existsSync(join(installed, absent)), absent);
    const megabytes = Number.parseInt((await execa("du", ["-sm", prefix])).stdout);
    t.diagnostic(`The install is ${megabytes} MB.`);
    assert.ok(megabytes <= MAX_INSTALL_MB, `The install is ${megabytes} MB.`);

    const options = { command: [join(prefix, "bin/tiller")], cwd: harness.folder };
    const env = {
      ...harness.env,
      ...offlineWrangler(harness.root),
      TILLER_HOME: join(prefix, "home"),
      TILLER_PORT: "0",
    };
    // Validating requests against the OpenAPI file needs a development dependency.
    delete env.TILLER_DISCORD_OPENAPI;
    assert.deepEqual(await runTiller(["--version"], env, options), { code: 0, output: `${manifest.version}\n` });

    const playground = tiller(["start"], env, options);
    const [page] = await playground.prints(/http:\/\/127\S+/);
    for (const path of ["/", "/page.js", "/style.css"]) assert.equal((await fetch(new URL(path, page))).status, 200);
    assert.equal(await playground.ctrlC(), 0);

    const live = { ...env, ...SANDBOX_IF_USABLE, DISCORD_API_URL: harness.discord.url };
    const setup = await runTiller(["setup", "--token-stdin"], live, {
      ...options,
      input: harness.discord.world.botToken,
    });
    assert.equal(setup.code, 0, setup.output);
    const program = tiller(["start"], live, options);
    await program.prints(/is ready/);
    // The sandbox is on if it works here, so the command's pipes must be in the project.
    const command = harness.longCommand(name.replaceAll(" ", "-"), undefined, harness.folder);
    const thread = await harness.general.open(command.prompt);
    await command.started();
    await thread.becomes(await thread.say("steer"), /current step/);
    await command.finish();
    await thread.waitForIdle(/^Read: steer$/);
    assert.equal(await program.ctrlC(), 0);
    assert.doesNotMatch(program.output, /Warning/);

    const offline = { ...live, npm_config_registry: `http://127.0.0.1:${await freePort()}` };
    const failed = await runTiller(["deploy", "--dry-run"], offline, options);
    assert.equal(failed.code, 1, failed.output);
    assert.match(failed.output, /could not be downloaded with npm.*check the network/);
    const dryRun = await runTiller(["deploy", "--dry-run"], { ...live, ...npmEnv }, options);
    assert.equal(dryRun.code, 0, dryRun.output);
    const downloaded = join(env.TILLER_HOME, "wrangler", manifest.devDependencies.wrangler, "node_modules/wrangler");
    assert.equal(
      JSON.parse(readFileSync(join(downloaded, "package.json"), "utf8")).version,
      manifest.devDependencies.wrangler,
    );
    const reused = await runTiller(["deploy", "--dry-run"], offline, options);
    assert.equal(reused.code, 0, reused.output);
  });
}
