// /sh, /btw and /file.
import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echoScript, eventually } from "../../support/basics.ts";
import { numberedLines, thenShows, useProjects } from "../../support/projects.ts";

const SECRET = "sk-a-very-secret-key-0123456789";
const files = { "src/deep/util.ts": "export {};\n", "long.txt": numberedLines(500), "a/x": "", "b/x": "" };
const { system, repos, start } = await useProjects({ app: { files } }, { env: { SOME_API_KEY: SECRET } });

const sh = async (thread, command) => (await thread.command("sh", { command })).original;
const file = (thread, path) => thenShows(thread, () => thread.command("file", { path }), /^`|\n-# ⚠ Failed/);
const isRunning = (pid) =>
  existsSync(`/proc/${pid}`) && !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("/sh runs with no model call, hides secrets, and pi sees it with the next message", async () => {
  const thread = system.newThread();
  assert.equal(await thread.outcome("sh", { command: "echo $SOME_API_KEY; ls a; exit 3" }), "✕ Exit code 3");
  await thread.shows(/^```\n\[hidden\]\nx\n```$/);
  assert.equal(await thread.outcome("sh", { command: "true" }), "✓ Exit code 0, with no output");
  const long = await thenShows(thread, () => sh(thread, "cat long.txt"), /line 500\n```$/);
  assert.equal(Buffer.from(long.files[0].bytes).toString(), numberedLines(500));
  assert.deepEqual(system.requests, []);
  await thread.ask("hello");
  assert.match(system.modelSaw()[0], /ls a; exit 3[^]*exited with code 3/);
});

test("/sh streams beside a run, delays no steer, and pi gets its result after the run", async () => {
  const thread = system.newThread();
  const [build, side] = [system.longCommand("build"), system.longCommand("side")];
  await thread.say(build.prompt);
  await build.started();
  const slow = await sh(thread, `echo streamed-$((6*7)); ${side.prompt.slice(2)}`);
  await side.started();
  await thread.becomes(slow, /```\nstreamed-42\n```\n-# ⏳ Under way/);
  assert.equal(await thread.outcome("sh", { command: "echo quick" }), "✓ Exit code 0");
  const steer = await thread.say("use tabs");
  await thread.becomes(steer, /current step/);
  await build.finish();
  await thread.shows(/^Read: use tabs/);
  assert.doesNotMatch(system.modelSaw().join(), /quick/);

  await thread.becomes(await thread.say("afterwards", "queue"), /Read by pi/);
  await thread.shows(/^Read: .*afterwards/s);
  assert.match(system.modelSaw().join(), /echo quick/);
  await side.finish();
  assert.match(await thread.settled(slow), /^[✓✕] Exit code/);
});

test("a task's Stop ends it with its children and leaves the run, the run's Stop leaves the task, and /stop ends both", async () => {
  const thread = system.newThread();
  const [build, one, two] = ["run", "one", "two"].map((name) => system.longCommand(name, "setsid sleep 600"));
  await thread.say(build.prompt);
  const ofRun = await build.started();
  const [first, second] = [await sh(thread, one.prompt.slice(2)), await sh(thread, two.prompt.slice(2))];
  const [ofFirst, ofSecond] = [await one.started(), await two.started()];
  const { components } = first;
  await thread.press(first, "Stop");
  assert.equal(await thread.settled(first), "⚠ Stopped");
  assert.match((await thread.press({ ...first, components }, "Stop")).original.content, /already ended/);
  await eventually(() => !ofFirst.some(isRunning));
  assert.ok([...ofRun, ...ofSecond].every(isRunning));

  await thread.press(await thread.shows(/^\*\*Working/), "Stop");
  await thread.shows(/^\*\*Stopped/);
  assert.ok(ofSecond.every(isRunning));
  await thread.command("stop");
  assert.equal(await thread.settled(second), "⚠ Stopped");
  await eventually(() => !ofSecond.some(isRunning));
});

test("/sh is not repeated after a crash, and /clear ends it", async () => {
  const thread = system.newThread();
  const [crashed, cleared] = [system.longCommand("crashed"), system.longCommand("cleared")];
  const receipt = await sh(thread, `echo ran >> ${system.root}/count; ${crashed.prompt.slice(2)}`);
  await crashed.started();
  system.killWorker();
  assert.match(await thread.settled(receipt), /may have run. It was not run again/);
  assert.equal(readFileSync(join(system.root, "count"), "utf8"), "ran\n");

  const last = await sh(thread, cleared.prompt.slice(2));
  await cleared.started();
  await thread.command("clear");
  assert.match(await thread.settled(last), /Stopped/);
  assert.equal(await thread.ask("hello"), "Read: hello");
});

test("/btw answers from the context during a run, with no tools, and leaves no trace", async () => {
  const thread = system.newThread();
  await thread.ask("the magic word is plugh");
  const build = system.longCommand("aside");
  await thread.say(build.prompt);
  await build.started();
  system.script = (request) =>
    request.raw.includes("side question") ? { text: "It is **plugh**." } : echoScript(request);
  assert.match(await thread.outcome("btw", { question: "Which word?" }), /^✓ Answered aside/);
  await thread.shows(/^It is \*\*plugh\*\*\.$/);
  assert.match(system.requests.at(-1).messages[0].text, /magic word is plugh[^]*Which word\?$/);
  assert.doesNotMatch(system.requests.at(-1).raw, /"tools":\[\{/);
  await build.finish();
  await thread.waitForIdle(/^Output: finished/);
  assert.doesNotMatch(system.requests.at(-1).raw, /Which word/);

  system.script = () => ({ status: 400, error: "The model is tired" });
  assert.match(await thread.outcome("btw", { question: "And?" }), /^⚠ Failed: .*tired/);
  system.script = ({ signal }) =>
    new Promise((resolve) => signal.addEventListener("abort", () => resolve({ text: "" })));
  const { original } = await thread.command("btw", { question: "Slowly?" });
  await thread.until(() => system.requests.at(-1).raw.includes("Slowly"));
  await thread.press(original, "Stop");
  assert.match(await thread.settled(original), /Stopped/);
});

test("/file shows, uploads and lists, and accepts a path as pi writes it", async () => {
  const thread = await start("app", "printf 'a\\0b' > data.bin; echo $SOME_API_KEY > key.txt");
  assert.deepEqual(await thread.suggestions("file", "path", "UTIL"), [
    { name: "src/deep/util.ts", value: "src/deep/util.ts" },
  ]);
  for (const path of [
    "src/deep/util.ts",
    "`./src/deep/util.ts`",
    "src/deep/util.ts:12",
    "util.ts",
    join(repos.app.folder, "src/deep/util.ts"),
  ])
    assert.equal((await file(thread, path)).content, "`src/deep/util.ts` 11 B\n```ts\nexport {};\n```");
  assert.equal(Buffer.from((await file(thread, "long.txt")).files[0].bytes).toString(), numberedLines(500));
  assert.deepEqual([...(await file(thread, "data.bin")).files[0].bytes], [97, 0, 98]);
  assert.match((await file(thread, "key.txt")).content, /\[hidden\]/);
  assert.equal((await file(thread, "src")).content, "`src/`\n```\ndeep\n```");
  assert.match((await file(thread, "x")).content, /more than one file is called that/);
  assert.match((await file(thread, "nope")).content, /there is no nope/);
});

test("/file refuses every path that leads outside", async () => {
  const thread = await start("app", "truncate -s 11M big");
  writeFileSync(join(system.root, "outside.txt"), "private");
  symlinkSync(join(system.root, "outside.txt"), join(repos.app.folder, "link"));
  symlinkSync(system.root, join(repos.app.folder, "up"));
  for (const path of ["../outside.txt", "../missing", join(system.root, "outside.txt"), "link", "up/outside.txt", "up"])
    assert.match((await file(thread, path)).content, /leads outside/, path);
  assert.match((await file(thread, "big")).content, /11.0 MiB, and the limit is 10.0 MiB/);
});
