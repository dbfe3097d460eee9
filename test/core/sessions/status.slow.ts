// The commands that act on a thread's session: /model, /thinking, /compact, /export, /fork, /run and /status.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ChannelType } from "discord-api-types/v10";
import { echoScript, eventually } from "../../support/basics.ts";
import { makeRepo, writeFiles } from "../../support/repo.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const LOGIN = "sk-scripted-0123456789abcdef";
const system = await useSystem({
  projectsIn({ agentDir, folder, model }) {
    const models = Array.from({ length: 299 }, (_, n) => ({ id: `m${n}`, name: `Model ${n} x`, reasoning: true }));
    model.configure(agentDir, {}, models);
    const settings = JSON.parse(readFileSync(join(agentDir, "settings.json"), "utf8"));
    const skill = (n) => [`skills/s${n}/SKILL.md`, `---\nname: s${n}\ndescription: Skill ${n}\n---\nDo chore ${n}.`];
    writeFiles(agentDir, {
      ...Object.fromEntries(Array.from({ length: 150 }, (_, n) => skill(n))),
      "prompts/review.md": "---\ndescription: Review a file\n---\nReview $1 with care.",
      "settings.json": JSON.stringify({ ...settings, defaultThinkingLevel: "low" }),
      "auth.json": JSON.stringify({ scripted: { type: "api_key", key: LOGIN } }),
    });
    writeFiles(folder, { "AGENTS.md": "Always answer in haiku." });
    return [{}];
  },
});
const { world } = system.discord;
const lastRequest = () => JSON.parse(system.requests.at(-1).raw);

async function forkOf(thread, values) {
  const before = thread.count(/^Forked into/);
  await thread.command("fork", values);
  await thread.until(() => thread.count(/^Forked into/) > before);
  const [, id] = /<#(\d+)>/.exec(thread.shown.findLast((text) => text.startsWith("Forked into")));
  return new ChannelDriver(system, world.channel(id));
}

test("typing finds any of 300 models, and the choice is the thread's alone", async () => {
  const defaults = () => readFileSync(join(system.agentDir, "settings.json"), "utf8");
  const before = defaults();
  const thread = await system.general.open("hello");
  await thread.waitForIdle(/^Read: hello/);
  assert.equal((await thread.suggestions("model", "name", "")).length, 25);
  const [found] = await thread.suggestions("model", "name", "298 model");
  assert.equal(found.value, "scripted/m298");

  assert.match(await thread.outcome("model", { name: found.value }), /^✓ This thread uses Model 298 x/);
  assert.deepEqual(
    (await thread.suggestions("thinking", "level", "hi")).map(({ value }) => value),
    ["high"],
  );
  assert.match(await thread.outcome("thinking", { level: "HIGH" }), /with thinking high$/);
  await thread.ask("again");
  assert.deepEqual([lastRequest().model, lastRequest().reasoning_effort], ["m298", "high"]);

  await thread.command("clear");
  await thread.ask("afresh");
  assert.equal(lastRequest().model, "m298");
  await system.newThread().ask("elsewhere");
  assert.equal(lastRequest().model, "scripted");
  assert.equal(defaults(), before);
});

test("/model keeps the thread's thinking level, whatever the user's default is", async () => {
  const thread = system.newThread();
  assert.match(await thread.outcome("model", { name: "scripted/m1" }), /with thinking low$/);
  await thread.outcome("thinking", { level: "high" });
  assert.match(await thread.outcome("model", { name: "scripted/m2" }), /with thinking high$/);
});

test("a name that fits no model, or several, is refused with examples", async () => {
  const thread = system.newThread();
  assert.match(await thread.outcome("model", { name: "gpt-17" }), /^⚠.*no model is called that.*such as: scripted/);
  assert.match(await thread.outcome("model", { name: "model 29" }), /^⚠.*more than one model/);
});

test("/compact waits visibly for the run, and passes its instructions on", async () => {
  const build = system.longCommand("compact");
  const thread = await system.general.open(build.prompt);
  await build.started();
  const { original: receipt } = await thread.command("compact", { instructions: "keep the port numbers" });
  await thread.becomes(receipt, /⏳.*run/);
  system.script = (request) => (request.raw.includes("summar") ? { text: "THE SUMMARY" } : echoScript(request));
  await build.finish();
  assert.match(await thread.settled(receipt), /^✓ Compacted from/);
  await thread.shows(/^Output: finished/);

  system.script = echoScript;
  await thread.ask("one");
  system.script = () => ({ text: "THE SECOND SUMMARY" });
  assert.match(await thread.outcome("compact", { instructions: "keep the host names" }), /^✓ Compacted/);
  assert.ok(system.requests.some(({ raw }) => raw.includes("keep the host names")));
  system.script = echoScript;
  await thread.ask("two");
  assert.match(system.requests.at(-1).raw, /THE SECOND SUMMARY/);
});

test("pi's login is hidden in the thread and in /export's page", async () => {
  const thread = system.newThread();
  assert.match(await thread.ask(`$ cat "${system.agentDir}/auth.json"`), /"key":"\\?\[hidden\\?\]"/);
  assert.equal(await thread.outcome("export"), "✓ Done");
  const [file] = (await thread.shows(/^The session so far/)).files;
  const [, data] = /<script id="session-data"[^>]*>([^<]+)/.exec(Buffer.from(file.bytes).toString());
  const session = Buffer.from(data, "base64").toString();
  assert.equal(file.name, "session.html");
  assert.match(session, /api_key.*\[hidden\]/);
  assert.ok(!session.includes(LOGIN));
});

test("a fork during a long build answers an aside, and the build goes on", async () => {
  const build = system.longCommand("aside");
  const thread = system.newThread();
  await thread.ask("the plan");
  await thread.say(build.prompt);
  await build.started();
  const aside = await forkOf(thread, { prompt: "what is the plan?" });
  await aside.waitForIdle(/^Read: .*what is the plan\?/);
  assert.deepEqual(aside.read, ["the plan", build.prompt, "what is the plan?"]);

  await build.finish();
  await thread.waitForIdle(/^Output: finished/);
  assert.deepEqual(thread.read, ["the plan", build.prompt]);
});

test("a fork from an earlier message leaves out that message and the rest", async () => {
  const thread = system.newThread();
  for (const text of ["first", "a wrong turn", "third"]) await thread.ask(text);
  const [from] = await thread.suggestions("fork", "from", "wrong");
  const fork = await forkOf(thread, { from: from.value });
  await fork.shows(/^pi last said:\nRead: first/);
  await fork.ask("a better turn");
  assert.deepEqual(fork.read, ["first", "a better turn"]);
});

test("a forum post forks into another post, with a tag if the forum requires one, and its author joins it", async () => {
  const forum = world.addChannel("tasks", { type: ChannelType.GuildForum });
  forum.tags = ["Solved", "Bug", "Fork"].map((name) => ({ id: world.newId(), name, moderated: name === "Solved" }));
  const post = new ChannelDriver(system, world.post(forum, world.owner, "a task", "hello"));
  await post.ask("in the post");
  const fork = await forkOf(post, { prompt: "in the fork" });
  await fork.waitForIdle(/^Read: .*in the fork/);
  assert.equal(fork.channel.parentId, forum.id);
  assert.deepEqual(fork.channel.tags, [forum.tags[2]]);
  await eventually(() => fork.channel.members.has(world.owner.id));
});

test("whoever uses /pi in a channel joins its thread, where base: is then refused", async () => {
  const thread = await system.newChannel().open("hello");
  await eventually(() => thread.channel.members.has(world.owner.id));
  await thread.waitForIdle(/^Read: hello/);
  assert.match(await thread.outcome("pi", { prompt: "again", base: "undefined" }), /only chooses where a new thread/);
});

test("/status has the branch that /sh or the user has just switched to", async (t) => {
  const repo = makeRepo(system.folder);
  t.after(() => rmSync(join(system.folder, ".git"), { recursive: true }));
  const thread = system.newThread();
  await thread.outcome("pi", { prompt: "hello", worktree: false });
  await thread.waitForIdle(/^Read: hello/);
  const branch = async () => /Branch: `(.*)`/.exec((await thread.command("status")).original.content)?.[1];
  await thread.outcome("sh", { command: "git switch -c by-sh" });
  assert.equal(await branch(), "by-sh");
  await eventually(async () => /hello/.test((await thread.command("threads", { search: "by-sh" })).original.content));
  repo.git("switch", "-c", "by-user");
  await eventually(async () => (await branch()) === "by-user");
  repo.git("switch", "--detach");
  await eventually(async () => (await branch()) === undefined);
});

test("/run reaches each of 150 skills and a template, through one command", async () => {
  const thread = system.newThread();
  for (const n of [0, 75, 149]) {
    const [{ value }] = await thread.suggestions("run", "command", `skill:s${n}`);
    assert.equal(value, `skill:s${n}`);
    assert.equal(await thread.settled(await thread.run(value, "now")), "✓ Read by pi");
    await thread.waitForIdle(new RegExp(`Do chore ${n}\\.`));
  }
  await thread.run("/review", "app.ts");
  await thread.waitForIdle(/^Read: Review app\.ts with care\./);
  assert.match(await thread.settled(await thread.run("no-such")), /^⚠/);
});

test("a prompt that starts with a slash is plain text", async () => {
  const thread = system.newThread();
  for (const text of ["/etc/hosts is wrong", "/review is broken"])
    assert.equal(await thread.ask(text), `Read: ${text}`);
});

test("the project's context file reaches the model, and /status describes the thread", async () => {
  const thread = system.newThread();
  await thread.ask("hello");
  assert.match(system.requests.at(-1).raw, /Always answer in haiku/);
  assert.match(
    await thread.status(),
    /^\*\*Idle\*\* on .*laptop.*\nProject: My App.*\nSandbox: off\nModel: scripted, thinking off\nContext: \d+% full\nCost: \$0\.00\nNothing is unread\.$/,
  );
});
