// The page in Chromium, with a pi folder that has a model: one on loopback, which each test tells what to say.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startModel } from "../../src/playground/model.ts";
import { makeScratch, obliging } from "../support/basics.ts";
import { inChromium, startPlayground, useChromium } from "../support/playground.ts";

const scratch = makeScratch();
let script = obliging;
let saw = [];
const model = await startModel((request) => {
  saw = request.messages.filter(({ role }) => role === "user").map(({ text }) => text);
  return script(request);
});
after(() => model.stop());
model.configure(scratch.agentDir, { name: "House model" });
const settings = readFileSync(join(scratch.agentDir, "settings.json"), "utf8");
const playground = await startPlayground({ scratch, args: [scratch.folder] });
const openTab = useChromium(playground);

async function open() {
  script = obliging;
  const tab = await openTab();
  await tab.button("general").click();
  return tab;
}

/** The model is silent until this is called. */
function holdModel() {
  const { promise, resolve } = Promise.withResolvers();
  script = (request) => promise.then(() => obliging(request));
  return resolve;
}

/** The model got just these, once and in order, and the tally agrees. */
async function assertRead({ pis, reaches, flag, tally }, texts) {
  for (const text of texts) await reaches(text, "read");
  await pis(new RegExp(`Read: .*${texts.at(-1)}`))
    .first()
    .waitFor();
  await flag("session", false).waitFor();
  assert.deepEqual(
    saw.filter((text) => !text.startsWith("Your last run was cut off")),
    texts,
  );
  const { waiting, lost, doubled } = await tally();
  assert.deepEqual({ waiting, lost, doubled }, { waiting: 0, lost: 0, doubled: 0 });
}

test("in the widened gap one flag is up, and a message steers. pi's folder gains nothing", inChromium, async () => {
  const tab = await open();
  const { page, toggle, mention, say, flag, reaches } = tab;
  await page.getByText("Your own model: House model").waitFor();
  await toggle("Widen the gap").click();
  await mention("first in the gap");
  await flag("session", true).waitFor();
  await say("second, a steer");
  await reaches("second, a steer", "taken");
  assert.ok(await flag("agent", false).isVisible());
  assert.equal(
    await page
      .locator(".journeys li", { has: page.locator(".in-gap") })
      .locator("b")
      .innerText(),
    "second, a steer",
  );
  await toggle("Widen the gap").click();
  await assertRead(tab, ["first in the gap", "second, a steer"]);
  await page.getByText("The last gap took").waitFor();

  assert.equal(readFileSync(join(scratch.agentDir, "settings.json"), "utf8"), settings);
  assert.ok(!readdirSync(scratch.agentDir).includes("extensions"));
});

test("what is sent to a sleeping machine waits, and is read when it wakes", inChromium, async () => {
  const tab = await open();
  const { toggle, mention, say, mine, reaches, tally, pis } = tab;
  await mention("before the nap");
  await pis("Done in").waitFor();
  await toggle("Sleep the machine").click();
  await say("nap one");
  await say("nap two");
  await reaches("nap two", "stored");
  await mine("nap two").getByText("⏳").waitFor();
  assert.equal((await tally()).waiting, 2);
  await toggle("Sleep the machine").click();
  await assertRead(tab, ["before the nap", "nap one", "nap two"]);
});

test("a steer that dies in pi's queue with the worker is submitted again", inChromium, async () => {
  const tab = await open();
  const { button, mention, say, reaches, stages, pis, tally } = tab;
  const { sent } = await tally();
  const release = holdModel();
  await mention("a doomed run");
  await reaches("a doomed run", "read");
  await say("in the queue");
  await reaches("in the queue", "taken");
  await button(/^Kill the worker/).click();
  await pis("Interrupted").waitFor();
  release();
  await assertRead(tab, ["a doomed run", "in the queue"]);
  assert.deepEqual((await stages("in the queue")).slice(0, 5), ["sent", "stored", "steer", "taken", "stored"]);
  assert.equal((await tally()).sent, sent + 2);
});

test(
  "a message outlasts a restart of the edge, and a command fails aloud and keeps its words",
  inChromium,
  async () => {
    const tab = await open();
    const { page, button, mention, say, pis, tally } = tab;
    await mention("before the restart");
    await pis("Done in").waitFor();
    await button(/^Restart the edge/).click();
    await page.getByText("pi is offline").waitFor();
    await say("to nobody yet");
    await say("/pi a command");
    await page.getByRole("alert").getByText("The application did not respond").waitFor();
    assert.equal(await page.getByRole("textbox", { name: "prompt" }).inputValue(), "a command");
    await button("Restart the edge Up").waitFor();
    await assertRead(tab, ["before the restart", "to nobody yet"]);
    assert.equal((await tally()).failed, 1);
  },
);

test("every switch at once, and twice, loses nothing", inChromium, async () => {
  const tab = await open();
  await tab.mention("all at once");
  const presses = ["widen", "sleep", "restart", "kill", "sleep", "kill", "restart", "sleep", "sleep", "narrow", "wake"];
  const texts = presses.map((which, at) => `#${at} after ${which}`);
  for (const [at, which] of presses.entries()) {
    assert.equal((await playground.act({ kind: "switch", which })).status, 200);
    await tab.say(texts[at]);
  }
  await assertRead(tab, ["all at once", ...texts]);
  await tab.button("Restart the edge Up").waitFor();
});

test("Stop returns a message, Run sends it again, and second thoughts count", inChromium, async () => {
  const { page, button, mention, say, mine, pis, reaches, actOn, tally } = await open();
  let release = holdModel();
  await mention("second thoughts");
  await reaches("second thoughts", "read");
  await say("handed back");
  await reaches("handed back", "taken");
  await button("Stop").click();
  await mine("handed back").getByText("↩️").waitFor();
  assert.equal((await tally()).returned, 1);
  release();

  release = holdModel();
  await button("Run").click();
  await pis(/handed back[^]*Read by pi/).waitFor();
  await say("delete me");
  await reaches("delete me", "taken");
  await actOn(mine("delete me"), "Delete");
  await reaches("delete me", "withdrawn");
  await say("use spaces");
  await reaches("use spaces", "taken");
  await page.keyboard.press("ArrowUp");
  await page.getByLabel("Edited message").fill("use tabs");
  await page.keyboard.press("Enter");
  await mine("use tabs").getByText("(edited)").waitFor();
  await reaches("use tabs", "taken");
  release();
  await pis("Done in").waitFor();
  assert.deepEqual(saw, ["second thoughts", "handed back", "use tabs"]);

  await actOn(pis("Read: use tabs"), "Reply");
  await say("why");
  await pis("Read: why").first().waitFor();
  assert.match(saw.at(-1), /^why\n\nThis replies to[^]*Read: use tabs/);
});

test("Ask pi quotes a message that was not for pi, and /pi takes its options", inChromium, async () => {
  const { page, button, say, mine, pis, actOn, inThread } = await open();
  await say("the build is red");
  await actOn(mine("the build is red"), "Ask pi");
  await page.getByRole("dialog", { name: "Ask pi" }).getByRole("textbox").fill("find out why");
  await button("Submit").click();
  await pis(/Read: find out why[^]*the build is red/)
    .first()
    .waitFor();

  await button("general").click();
  await page.keyboard.type("/pi with a file");
  await button("+ attachment").click();
  await page
    .getByLabel("attachment")
    .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("a") });
  await button("Send").click();
  await inThread("with a file");
  await pis(/Read: with a file[^]*"a.txt" is saved/)
    .first()
    .waitFor();

  await say("/cap much");
  await page.getByRole("alert").getByText('"dollars" must be a number.').waitFor();
});

test("Markdown is drawn as Discord draws it", inChromium, async () => {
  const { page, say, mine } = await open();
  await say(
    "## Title\n**bold** *slanted* __lined__ ~~gone~~ `a<b` ||secret|| \\*stars\\* [docs](https://example.test/a)\n" +
      "> quoted\n-# small print\n- one\n  - inner\n\n3. three\n```diff\n+ added\n```",
  );
  const markdown = mine("Title").locator(".markdown");
  const parts = { "[role=heading]": "Title", strong: "bold", em: "slanted", u: "lined", del: "gone", code: "a<b" };
  Object.assign(parts, { blockquote: "quoted", small: "small print", "li li": "inner", "ol[start='3']": "three" });
  Object.assign(parts, { "pre .added": "+ added", "a[href='https://example.test/a']": "docs" });
  for (const [selector, text] of Object.entries(parts))
    assert.equal((await markdown.locator(selector).innerText()).trim(), text, selector);
  assert.match(await markdown.innerText(), /\*stars\*/);
  assert.ok(await markdown.getByText("secret").isHidden());
  await page.getByRole("button", { name: "Spoiler" }).click();
  await markdown.getByText("secret").waitFor();
});

test("hostile text stays text, from the visitor and from the model", inChromium, async () => {
  const { page, say, pis, mine, reaches } = await open();
  const hostile = [
    '<img src=x onerror="window.owned=1"><script>window.owned=1</script>',
    "[click](javascript:window.owned=1) <javascript:window.owned=1> &lt;b&gt; &#60;i&#62;",
    "![pixel](/pixel.png) <style>*{display:none}</style><iframe src=/></iframe>",
  ];
  script = () => ({ text: hostile.join("\n") });
  await say(`@pi ${hostile.join("\n")}`);
  await pis("Done in").waitFor();
  await reaches("<img src=x", "read");
  for (const article of [mine("onerror"), pis("onerror")])
    for (const line of hostile) assert.ok((await article.innerText()).includes(line), line);
  await say(`${"- ".repeat(900)}deep`);
  await mine("deep").waitFor();
  assert.equal(await page.locator("body :is(img, script, style, iframe, a)").count(), 0);
  assert.equal(await page.evaluate(() => window.owned), undefined);
});
