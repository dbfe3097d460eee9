// Less common cases of files to and from pi. files.test.ts has the main paths.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { DOWNLOAD_LIMIT } from "../../../src/worker/session/attachment-download.ts";
import { latestUserMessages, PNG } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

const { world } = system.discord;

const image = { name: "error.png", bytes: PNG };
const text = (name, content) => ({ name, bytes: Buffer.from(content) });
const savedAt = (words) => /is saved at (.+)$/m.exec(words)[1];
const modelSawAnImage = () => system.requests.at(-1).raw.includes("data:image/png;base64,");

test("an image reaches the model as an image, with or without text", async () => {
  for (const words of ["what is this?", ""]) {
    const thread = await system.general.mention(words, { files: [image] });
    await thread.waitForIdle(/^Read: /);
    assert.ok(modelSawAnImage());
    assert.equal(thread.channel.name, words || "error.png");
  }
});

test("a file keeps its real name, which Discord gives as its title", async () => {
  const names = ["Отчёт за май.txt", "Q&A (final) [v2].tar.gz", "日本語", "Ann's 100% plan 🙂.md"];
  const files = [...names, 'a "$(b)" `c`\u202e.txt'].map((name) => text(name, "x"));
  const thread = await system.general.mention("read these", { files });
  await thread.waitForIdle(/^Read: /);
  const saved = thread.read[0].split("\n").slice(2).map(savedAt);
  assert.deepEqual(
    saved.map((path) => basename(path)),
    [...names, "a __(b)_ _c__.txt"],
  );
});

test("a link that expired while the machine was off is fetched anew", async () => {
  await system.worker.stop();
  world.linkLifeMs = -1_000;
  const thread = await system.general.mention("look", { files: [image] });
  await thread.waitForReaction(thread.starter, "⏳");
  world.linkLifeMs = 24 * 60 * 60_000;
  await system.startWorker();
  await thread.waitForIdle(/^Read: look/);
  assert.ok(modelSawAnImage());
});

test("an attachment that cannot be used is named with the cause, and the text still runs", async () => {
  const huge = { name: "huge.bin", bytes: new Uint8Array(DOWNLOAD_LIMIT + 1) };
  const thread = await system.general.mention("try", { files: [huge, text("ok.txt", "fine")] });
  await thread.waitForIdle(/^Read: try/);
  await thread.shows(/"huge\.bin" could not be used: it is over 25\.0 MiB/);
  assert.equal(readFileSync(savedAt(thread.read[0]), "utf8"), "fine");

  const alone = thread.write("", { files: [huge] });
  await thread.waitForReaction(alone, "⚠️");
  await thread.shows(/Failed: The attachment "huge\.bin" could not be used/);
});

function sendsAndSays(path) {
  system.script = (request) =>
    latestUserMessages(request).length > 0
      ? { tools: [{ name: "send_file", args: { path, comment: "Here it is." } }] }
      : { text: `Tool: ${request.messages.at(-1).text}` };
}

test("a file that was sent and never shown is posted after a crash, as it was then", async () => {
  const path = join(system.folder, "report.txt");
  writeFileSync(path, "as sent");
  const thread = system.newThread();
  await thread.say("hello");
  await thread.waitForIdle(/^Read: hello$/);
  sendsAndSays(path);
  const ended = thread.hold("agent_end");
  const gap = thread.hold("before_agent_start");
  await thread.say("send it");
  await gap.reached();
  system.proxy.dropUpstream();
  await gap.release();
  await ended.reached();
  writeFileSync(path, "changed since");
  system.killWorker();
  const post = await thread.shows(/^Here it is/);
  assert.equal(Buffer.from(post.files[0].bytes).toString(), "as sent");
});

test("a file over our limit or the server's comes as its text, path and size", async (t) => {
  const { uploadLimit } = world;
  t.after(() => (world.uploadLimit = uploadLimit));
  writeFileSync(join(system.folder, "big.bin"), new Uint8Array(11 * 1024 ** 2));
  writeFileSync(join(system.folder, "small.bin"), new Uint8Array(2_048));
  world.uploadLimit = 1_024;
  for (const [name, size] of [
    ["big.bin", "11.0 MiB"],
    ["small.bin", "2 KiB"],
  ]) {
    sendsAndSays(name);
    const thread = await system.general.mention("send it");
    const { content } = await thread.shows(/^Here it is/);
    assert.ok(content.includes(`\`${join(system.folder, name)}\` (${size}) could not be uploaded`), content);
    await thread.waitForIdle(/^Tool: /);
  }
});

test("an image for a model without vision gets a notice", async (t) => {
  t.after(() => system.model.configure(system.agentDir));
  system.model.configure(system.agentDir, { input: ["text"] });
  const thread = await system.general.mention("look", { files: [image] });
  await thread.waitForIdle(/^Read: look/);
  await thread.shows(/scripted has no vision/);
  assert.ok(!modelSawAnImage());
});
