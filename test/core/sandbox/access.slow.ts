// pi asks the owner for what the sandbox blocks.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { listen } from "../../../src/playground/loopback.ts";
import { echoScript } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { answer } from "../../support/examples.ts";
import { DEFAULTS, friend, run, useDefaultProjects } from "../../support/projects.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_BUBBLEWRAP, NEEDS_SANDBOX } from "../../support/sandbox.ts";

const redis = await listen(() => new Response("PONG"));
after(() => redis.stop());
const files = { "a.txt": "a\n" };
const sandboxRead = [];
const { system, start } = await useDefaultProjects(
  { app: { files }, reader: { files, sandbox: { ...DEFAULTS.sandbox, read: sandboxRead } } },
  {
    env: { STRIPE_KEY: "short" },
    prepare(_repos, { root }) {
      writeFiles(root, {
        "data/a.csv": "rows\n",
        "out/old": "",
        ".cargo/bin/tool": "tool\n",
        ".cargo/credentials.toml": "canary",
      });
      sandboxRead.push(join(root, ".cargo"), join(root, "app/a.txt"));
    },
  },
);
const QUESTION = /\*\*May (commands|pi run this command)/;

/** In one run, pi asks and then runs a command. Returns both results. Without a label, no question is expected. */
async function request(thread, kind, target, label, command = "true") {
  const calls = [
    { name: "request_access", args: { kind, target, reason: "The tests need it" } },
    { name: "bash", args: { command } },
  ];
  const replies = [...calls.map((call) => ({ tools: [call] })), { text: "Output: done" }];
  system.script = () => replies.shift();
  const asked = thread.ask("go");
  if (label) await answer(thread, QUESTION, label, label === "Deny" ? "use a mock" : undefined);
  await asked;
  system.script = echoScript;
  const results = system.requests.at(-1).messages.filter(({ role }) => role === "tool");
  return results.slice(-2).map(({ text }) => text.trimEnd());
}

test("a folder is allowed for one run, or for the project, and only by the owner", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "true");
  const read = `cat ${system.root}/data/a.csv`;
  assert.match(await run(thread, read), /hides the machine's \S+a\.csv.*request_access/);
  const denied = request(thread, "folder", "~/data", null, read);
  const question = await thread.shows(/May commands read this folder[^]*\/data[^]*The tests need it/);
  assert.match((await thread.press(question, "Allow once", friend)).original.content, /owner/);
  await thread.fillIn(await thread.press(question, "Deny", friend), "use a mock", friend);
  assert.match((await denied).join(), /denied this\. Their reason: use a mock.*No such file|not permitted/);

  const [, once] = await request(thread, "folder", "~/data", "Allow once", `${read}; touch ${system.root}/data/x`);
  assert.match(once, /^rows\n.*(Read-only|not permitted)/);
  assert.doesNotMatch(await run(thread, read), /rows/);
  await request(thread, "writable-folder", join(system.root, "out"), "Allow for this project");
  await start("app", `echo new > ${system.root}/out/new`);
  assert.equal(readFileSync(join(system.root, "out/new"), "utf8"), "new\n");
});

test("tiller's own folders, the home and a missing folder are refused without a question", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "true");
  for (const [kind, target, refusal] of [
    ["folder", system.home, /belongs to tiller/],
    ["writable-folder", "~", /narrower folder/],
    ["writable-folder", "~/app", /narrower folder/],
    ["folder", "~/nowhere", /The machine has no/],
    ["variable", "DISCORD_BOT_TOKEN", /has no variable/],
    ["port", "99999", /from 1 to 65535/],
  ])
    assert.match((await request(thread, kind, target))[0], refusal);
  assert.equal(thread.count(QUESTION), 0);
});

test("a port of the machine and a variable hold for one run", NEEDS_BUBBLEWRAP, async () => {
  const thread = await start("app", "true");
  const ping = `curl -sS ${redis.url}`;
  assert.match(await run(thread, ping), /ask for its port with request_access/);
  assert.equal((await request(thread, "port", new URL(redis.url).port, "Allow once", ping))[1], "PONG");
  assert.doesNotMatch(await run(thread, ping), /PONG/);
  assert.equal((await request(thread, "variable", "$STRIPE_KEY", "Allow once", "echo $STRIPE_KEY"))[1], "short");
  assert.equal(await run(thread, "echo [$STRIPE_KEY]"), "[]");
  await request(thread, "port", `localhost:${new URL(redis.url).port}`, "Allow for this project");
  await (await start("app", ping)).shows(/^Output: PONG/);
});

test("a command outside is asked about each time, and a denial can be remembered", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "true");
  const command = `cat a.txt; touch ${system.root}/outside`;
  const pending = request(thread, "command", command);
  const question = await thread.shows(QUESTION);
  assert.deepEqual(buttonsOf(question), ["Allow once", "Deny", "Never for this project"]);
  assert.ok(question.content.includes(command) && !existsSync(join(system.root, "outside")));
  await thread.press(question, "Allow once");
  assert.equal((await pending)[0], "a");
  assert.ok(existsSync(join(system.root, "outside")));

  assert.match((await request(thread, "command", command, "Never for this project"))[0], /denied/);
  const other = await start("app", "true");
  assert.match((await request(other, "command", command))[0], /denied this for the project/);
  assert.equal(other.count(QUESTION), 0);
});

test("sandboxRead shows a folder or another project's file, but no credential store in it", NEEDS_SANDBOX, async () => {
  const thread = await start("reader", "true");
  const output = await run(
    thread,
    `cd ${system.root}; cat .cargo/bin/tool app/a.txt .cargo/credentials.toml; ls app/.git`,
  );
  assert.match(output, /^tool\na\n/);
  assert.doesNotMatch(output, /canary|HEAD/);
});
