// What a transcript keeps of pi's session files, and how words are found in it.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { PAGE_LIMIT } from "../../../src/features/search/contract.ts";
import { findLinks, parseThread } from "../../../src/features/search/worker/links.ts";
import { findMatch, paginate } from "../../../src/features/search/worker/matching.ts";
import {
  listSessionFiles,
  movedTranscript,
  readIfCurrent,
  updateTranscript,
} from "../../../src/features/search/worker/transcripts.ts";
import { openHome, sessionFile } from "../../../src/host/home.ts";
import { registerValues } from "../../../src/worker/secrets/known.ts";
import { makeScratch } from "../../support/basics.ts";

const { root } = makeScratch();
after(() => rmSync(root, { recursive: true }));
const [home, otherHome] = ["one", "other"].map((name) => openHome(join(root, name)));
for (const { sessions } of [home, otherHome]) mkdirSync(sessions, { recursive: true });

let lastId = 0;
const entry = (fields) => `${JSON.stringify({ id: `e${++lastId}`, ...fields })}\n`;
const message = (role, text, more) =>
  entry({ type: "message", message: { role, content: [{ type: "text", text }], ...more } });
const user = (text, more) => message("user", text, { tillerId: "1", ...more });
const answer = (text) => message("assistant", text, { stopReason: "stop" });
async function textsOf(threadId, from = home) {
  return (await updateTranscript(from, threadId, listSessionFiles(from).get(threadId))).map(({ text }) => text);
}

test("a transcript has only what was said in its own thread, over all of its sessions", async () => {
  const lines = [
    user("copied from a private thread"),
    entry({ type: "custom_message", customType: "tiller-copy" }),
    user("question\n\nquoted material", { tillerOwnText: "question" }),
    message("toolResult", "a command's output"),
    "{ damaged\n",
    answer("answer"),
    entry({ type: "custom", customType: "tiller-terminal" }),
    message("user", "typed in the terminal"),
    answer("answered in the terminal"),
    user("back in the thread"),
  ];
  writeFileSync(sessionFile(home, "1", 2), lines.join(""));
  writeFileSync(sessionFile(home, "1", 10), user("after /clear"));
  assert.deepEqual(await textsOf("1"), ["question", "answer", "back in the thread", "after /clear"]);
});

test("a line that is half written is added once, when it is whole", async () => {
  const [file, line] = [sessionFile(home, "2", 0), Buffer.from(answer("é".repeat(100_000)))];
  writeFileSync(file, Buffer.concat([Buffer.from(user("first")), line.subarray(0, 100_001)]));
  assert.deepEqual(await textsOf("2"), ["first"]);
  assert.equal(readIfCurrent(home, "2", ["2-0.jsonl"]).length, 1);
  appendFileSync(file, line.subarray(100_001));
  assert.equal(readIfCurrent(home, "2", ["2-0.jsonl"]), null);
  assert.deepEqual(await textsOf("2"), ["first", "é".repeat(100_000)]);
});

test("a machine that a thread moves to keeps hidden what its transcript hides", async () => {
  writeFileSync(sessionFile(home, "3", 0), answer("It is swordfish."));
  const moved = (await movedTranscript.read(home, "3")).replace("swordfish", "[hidden]");
  await movedTranscript.write(otherHome, "3", moved);
  writeFileSync(sessionFile(otherHome, "3", 0), readFileSync(sessionFile(home, "3", 0)) + user("thanks"));
  assert.deepEqual(await textsOf("3", otherHome), ["It is [hidden].", "thanks"]);
});

test("a transcript that moves has its new secrets hidden a message at a time, with other work in between", async () => {
  writeFileSync(sessionFile(home, "4", 0), Array.from({ length: 20 }, () => answer("It is halibut-4711.")).join(""));
  await textsOf("4");
  registerValues(["halibut-4711"], "project");
  let turns = 0;
  let immediate;
  const count = () => (immediate = setImmediate(() => (turns++, count())));
  count();
  const moved = await movedTranscript.read(home, "4").finally(() => clearImmediate(immediate));
  assert.equal(moved.split("It is [hidden].").length, 21);
  assert.ok(turns >= 20, String(turns));
});

const said = (...texts) => texts.map((text) => ({ speaker: "pi", text }));
const lineFor = (messages, words, required = words) => findMatch(messages, words, required)?.best?.line;

test("the line with the most words is shown, and the words can be in different messages", () => {
  const messages = said("Alpha\nalpha and Beta", "only gamma", "alpha again");
  assert.equal(lineFor(messages, ["alpha"]), "alpha again");
  assert.equal(lineFor(messages, ["alpha", "beta", "gamma"]), "alpha and Beta");
  assert.equal(findMatch(messages, ["alpha", "delta"], ["alpha", "delta"]), null);
  assert.equal(lineFor(messages, ["gamma", "delta"], ["gamma"]), "only gamma");
  assert.deepEqual(findMatch(messages, ["delta"], []), { best: null });
  assert.match(
    lineFor(said(`${"before ".repeat(99)}needle${" after".repeat(99)}`), ["needle"]),
    /^…(before ){1,5}needle after.*…$/,
  );
});

test("accents and curly apostrophes match plain words, and the line is shown as it was written", () => {
  const messages = said("İİİ\nLe Café isn’t\u00a0open\nyet");
  assert.equal(lineFor(messages, ["cafe", "isn't open"]), "Le Café isn’t open");
  assert.equal(lineFor(messages, ["iii"]), "İİİ");
});

test("no part of a secret matches, even if it became known after the message was stored", () => {
  registerValues(["hid-Zq81xT0pLm"], "project");
  const messages = said("The key is hid-Zq81xT0pLm now");
  for (const guess of ["hid-zq81xt0plm", "zq8", "hid", "is h"])
    assert.equal(findMatch(messages, [guess], [guess]), null);
  assert.equal(lineFor(messages, ["key"]), "The key is [hidden] now");
  assert.equal(lineFor(said("zq8 is a name", "hid-Zq81xT0pLm"), ["zq8"]), "zq8 is a name");
  assert.deepEqual(findMatch(messages, ["zq8"], []), { best: null });
});

test("pages begin with the latest messages, and lose nothing", () => {
  const texts = ["first", "x ".repeat(PAGE_LIMIT), "last but one", "last"];
  const pages = paginate(said(...texts)).map((page) => page.map(({ text }) => text).join(""));
  assert.match(pages[0], /last but onelast$/);
  assert.ok(pages.every(({ length }) => length <= PAGE_LIMIT));
  assert.equal(pages.toReversed().join(""), texts.join(""));
  assert.deepEqual(paginate([]), [[]]);
});

test("a thread is named by its id, a mention or a link", () => {
  for (const given of ["22", " <#22> ", "<https://canary.discord.com/channels/1/22>"])
    assert.deepEqual(parseThread(given), ["22"]);
  assert.deepEqual(parseThread("the login thread"), []);
  const text =
    "(https://discord.com/channels/1/22/33), https://discordapp.com/channels/1/22/33 https://example.com/channels/1/44";
  assert.deepEqual(findLinks(text), [["22", "33"]]);
});
