import assert from "node:assert/strict";
import { existsSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Ajv } from "ajv";
import { readSettings } from "../../src/cli/settings.ts";
import { openHome } from "../../src/host/home.ts";
import { takeLock } from "../../src/host/lock.ts";
import { runTiller, tiller } from "../support/program.ts";
import { startHarness } from "../support/harness.ts";
import { NEEDS_SANDBOX } from "../support/sandbox.ts";

const harness = await startHarness();
after(() => harness.dispose());
const { world, client } = harness.discord;
let homes = 0;

function newHome() {
  const home = join(harness.root, `home-${homes++}`);
  const env = { ...harness.env, DISCORD_API_URL: harness.discord.url, TILLER_HOME: home, TILLER_PORT: "0" };
  return { home, env, file: join(home, "settings.json"), withToken: { ...env, DISCORD_BOT_TOKEN: world.botToken } };
}

test("one pasted token leads to a live bot", async () => {
  const { home, env, file } = newHome();
  const { permissions } = world;
  Object.assign(world, { hasContentIntent: false, permissions: null });
  const args = ["setup", "--token-stdin", "--wait", "--allow-users", "<@42>, 43", harness.folder];
  const setup = tiller(args, env, { input: `\ufeff "Bot ${world.botToken}" \r\n` });
  await setup.prints(
    new RegExp(`client_id=${world.bot.id}&scope=bot\\+applications.commands&permissions=309237763136\\n.*Waiting`),
  );
  world.permissions = permissions;
  assert.equal(await setup.ended, 0, setup.output);
  assert.match(
    setup.output,
    /This is pi\. Its owner, you,[^]*The bot is in "playground"[^]*pi has a model[^]*Next run `tiller start`/,
  );
  assert.match(setup.output, /Also allowed to use it: user 42, user 43\./);
  assert.ok(setup.output.includes(`pi works in ${harness.folder}.`));
  assert.ok(world.hasContentIntent && world.commands.some(({ name }) => name === "pi"));
  assert.ok(!setup.output.includes(world.botToken));
  assert.deepEqual(
    [home, file].map((path) => statSync(path).mode & 0o077),
    [0, 0],
  );

  const saved = readFileSync(file, "utf8");
  const { $schema, TILLER_ALLOW_USERS: users } = JSON.parse(saved);
  assert.deepEqual(users, ["42", "43"]);
  assert.ok(
    new Ajv({ strict: false }).validate(JSON.parse(readFileSync(join(home, $schema), "utf8")), JSON.parse(saved)),
  );
  assert.equal((await runTiller(["setup", harness.folder], env)).code, 0);
  assert.equal(readFileSync(file, "utf8"), saved);

  const program = tiller(["start"], env);
  await program.prints(/pi is ready, and pi works in .*My App/);
  const thread = await harness.general.mention("hello");
  await thread.waitForIdle(/^Read: hello$/);
  await program.ctrlC();
});

test("setup says whether the sandbox works, and saves no setting for it", NEEDS_SANDBOX, async () => {
  const { file, withToken } = newHome();
  const setUp = async (more) => (await runTiller(["setup", harness.folder], { ...withToken, ...more })).output;
  assert.match(await setUp({ PATH: harness.folder }), /bubblewrap is not installed.*messages wait/);
  assert.match(await setUp({ TILLER_SANDBOX: "off" }), /The sandbox is off/);
  assert.match(await setUp({ PATH: harness.folder, TILLER_SANDBOX: "on" }), /not installed.*no thread runs/);
  assert.match(await setUp(), /The sandbox is on, and it works here/);
  assert.doesNotMatch(readFileSync(file, "utf8"), /TILLER_SANDBOX/);
});

test("what the user wrote in the file is kept, also behind a link", async () => {
  const { home, env, file, withToken } = newHome();
  const own = join(harness.root, "dotfiles.json");
  mkdirSync(home);
  writeFileSync(
    own,
    `\ufeff// mine\r\n{ "tiller_spend_cap": 2, "projects": ${JSON.stringify(harness.agentDir)}, }\r\n`,
  );
  symlinkSync(own, file);
  assert.equal((await runTiller(["setup", harness.folder], withToken)).code, 0);
  assert.ok(lstatSync(file).isSymbolicLink());
  assert.equal(statSync(home).mode & 0o077, 0);
  assert.match(readFileSync(own, "utf8"), /^\/\/ mine/);
  const { TILLER_SPEND_CAP: cap, DISCORD_BOT_TOKEN: token, projects } = readSettings(env);
  assert.deepEqual(
    [cap, token, projects.map(({ path }) => path)],
    [2, world.botToken, [harness.agentDir, harness.folder]],
  );
});

test("a token that is missing or wrong is refused with a fix, and nothing is saved", async () => {
  const { env, file } = newHome();
  for (const [args, input, sentence] of [
    [[], "", /no terminal to ask in: set DISCORD_BOT_TOKEN, or pipe it to --token-stdin/],
    [["--token-stdin"], "\n", /^No token was given/],
    [["--token-stdin"], "a.wrong.token", /^Discord refused DISCORD_BOT_TOKEN: reset the token/],
    [["--token-stdin"], world.publicKey, /^That is the application's id or public key/],
    [[`${"a".repeat(24)}.abcdef.${"b".repeat(38)}`], "a".repeat(24), /^That looks like a token/],
    [["--token-stdin", "--allow-roles", "admins"], world.botToken, /^--allow-roles takes ids, not names/],
  ]) {
    const { code, output } = await runTiller(["setup", ...args], env, { input });
    assert.deepEqual([code, existsSync(file)], [1, false]);
    assert.match(output, sentence);
    assert.ok(input.trim() === "" || !output.includes(input));
  }
});

test("an intent that Discord refuses, and a pi with no model, are reported after the other steps are done", async () => {
  const { withToken } = newHome();
  Object.assign(world, { hasContentIntent: false, commands: [] });
  harness.discord.intercept = ({ method }, serve) =>
    method === "PATCH" ? Response.json({ code: 50013, message: "Missing Permissions" }, { status: 403 }) : serve();
  const { code, output } = await runTiller(["setup"], {
    ...withToken,
    PI_CODING_AGENT_DIR: join(harness.root, "empty"),
  });
  harness.discord.intercept = null;
  assert.equal(code, 1);
  assert.match(
    output,
    /✕ Discord would not turn on the Message Content intent[^]*! pi has no model, so messages will wait/,
  );
  assert.notEqual(world.commands.length, 0);
});

test("an endpoint URL is pointed out, and removed only by --local", async () => {
  const { env, withToken, home, file } = newHome();
  client.endpoint = "https://edge.example/interactions";
  assert.match(
    (await runTiller(["setup"], withToken)).output,
    /! Discord sends this bot's commands to https:\/\/edge.example/,
  );
  assert.notEqual(client.endpoint, "");

  writeFileSync(file, JSON.stringify({ TILLER_EDGE_URL: "https://edge.example" }));
  const narrowed = await runTiller(["setup", "--allow-users", "7"], withToken);
  assert.match(narrowed.output, /! The change to TILLER_ALLOW_USERS is not in force until you run `tiller deploy`/);
  assert.match((await runTiller(["setup", "--local"], withToken)).output, /npx wrangler delete pi-tiller/);
  assert.deepEqual([client.endpoint, readSettings({ ...env, TILLER_HOME: home }).TILLER_EDGE_URL], ["", undefined]);
});

test("a folder that is added while tiller runs comes with the advice to restart it", async (context) => {
  const { home, withToken } = newHome();
  context.after(takeLock(openHome(home).workerLock));
  assert.match((await runTiller(["setup", harness.folder], withToken)).output, /Next restart `tiller start`/);
});

test("a project whose folder is gone is reported with a fix, and stops nothing else", async () => {
  const { home, file, withToken } = newHome();
  mkdirSync(home);
  writeFileSync(file, '{ "projects": ["gone"] }');
  const { code, output } = await runTiller(["setup", harness.folder], withToken);
  assert.equal(code, 0, output);
  assert.match(
    output,
    /! There is no folder at .*gone: put it back, or take it out of "projects" in [^]*pi has a model/,
  );
});
