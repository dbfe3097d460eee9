import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { listen } from "../../../src/playground/loopback.ts";
import { download } from "../../../src/worker/pi/session-opener.ts";
import { DOWNLOAD_LIMIT } from "../../../src/worker/session/attachment-download.ts";
import { latestUserMessages, PNG } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

const { world, client } = system.discord;

const image = { name: "error.png", bytes: PNG };
const text = (name, content) => ({ name, bytes: Buffer.from(content) });
const savedAt = (words) => /is saved at (.+)$/m.exec(words)[1];
const modelSawAnImage = () => system.requests.at(-1).raw.includes("data:image/png;base64,");

test("other files are saved outside the project, under a sanitized name, and pi gets their paths", async () => {
  const files = [text("message.txt", "a long paste"), text("../../My App (v2)/evil.sh/..", "echo")];
  const projectFiles = readdirSync(system.folder);
  const thread = await system.general.mention("read these", { files });
  await thread.waitForIdle(/^Read: /);
  const paths = thread.read[0].split("\n").slice(2).map(savedAt);
  assert.deepEqual(
    paths.map((path) => [dirname(dirname(path)), readFileSync(path, "utf8")]),
    ["a long paste", "echo"].map((content) => [join(system.home, "files", thread.id), content]),
  );
  assert.deepEqual(readdirSync(system.folder), projectFiles);
});

test("/pi takes an attachment", async () => {
  const thread = system.newThread();
  const { original } = await client.send(client.command(world.owner, thread.channel, "pi", { prompt: "see" }, image));
  await thread.waitForIdle(/^Read: see/);
  assert.ok(modelSawAnImage());
  assert.match(original.content, /📎 error\.png/);
});

test("nothing is fetched from another host, by link or by redirect, nor past the limit by a false size", async (t) => {
  let visits = 0;
  const other = await listen(() => new Response(String(++visits)));
  const host = await listen(({ url }) =>
    url.endsWith("/redirect") ? Response.redirect(other.url) : new Response(new Uint8Array(DOWNLOAD_LIMIT + 1)),
  );
  t.after(() => Promise.all([other.stop(), host.stop()]));
  const folder = join(system.root, "downloads");
  const problemOf = async (url) => (await download({ id: "1", name: "a", size: 1, url }, folder, [host.url])).problem;
  assert.match(await problemOf(other.url), /not to an attachment host/);
  assert.match(await problemOf(`${host.url}/redirect`), /answered 302/);
  assert.match(await problemOf(`${host.url}/large`), /it is over/);
  assert.deepEqual(
    [visits, readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())],
    [0, []],
  );
});

function sendsAndSays(path) {
  system.script = (request) =>
    latestUserMessages(request).length > 0
      ? { tools: [{ name: "send_file", args: { path, comment: "Here it is." } }] }
      : { text: `Tool: ${request.messages.at(-1).text}` };
}

test("pi sends a file that is larger than a frame, once, though Discord's response is lost", async () => {
  const bytes = randomBytes(3_000_000);
  writeFileSync(join(system.folder, "plot.bin"), bytes);
  sendsAndSays("plot.bin");
  let tries = 0;
  system.discord.intercept = async ({ body }, serve) => {
    const response = await serve();
    return body?.attachments && tries++ === 0 ? new Response("", { status: 502 }) : response;
  };
  const thread = await system.general.mention("send it");
  await thread.waitForIdle(/^Tool: Sent/);
  const posts = thread.channel.messages.filter(({ files }) => files.length > 0);
  assert.deepEqual(
    posts.map(({ content, files }) => [content, files[0].name, bytes.equals(files[0].bytes)]),
    [["Here it is.", "plot.bin", true]],
  );
  assert.equal(tries, 2);
});

test("pi's logins are never sent", async () => {
  writeFileSync(join(system.agentDir, "auth.json"), "{}");
  sendsAndSays(join(system.agentDir, "auth.json"));
  const thread = await system.general.mention("send it");
  await thread.waitForIdle(/^Tool: .*holds credentials/);
  assert.ok(thread.channel.messages.every(({ files }) => files.length === 0));
});
