// The page in Chromium on a bad day: double clicks, reloads, two tabs, refused sends, and the end of tiller.
import assert from "node:assert/strict";
import { test } from "node:test";
import { makeScratch } from "../support/basics.ts";
import { holdableEdge, inChromium, PHONE, startPlayground, useChromium } from "../support/playground.ts";

const scratch = makeScratch();
const edge = holdableEdge(scratch.root);
const playground = await startPlayground({ scratch, env: edge.env });
const openTab = useChromium(playground);

async function open(options) {
  const tab = await openTab(options);
  if (options) await tab.button("Channels").tap();
  await tab.button("general").click();
  return tab;
}

test("a double click sends one suggestion, and not the one that takes its place", inChromium, async () => {
  const { page, button, mine, pis, say } = await open();
  await button(/^Fix the failing test/).dblclick();
  await button("Give the spare cents to the last person").hover({ position: { x: 20, y: 10 } });
  const click = (clickCount) => page.mouse.down({ clickCount }).then(() => page.mouse.up({ clickCount }));
  await click(1);
  await mine("spare cents").waitFor();
  await click(2);
  await say("run the tests");
  await mine("run the tests").waitFor();
  assert.equal(await mine("").count(), 3);
  await pis("Done in").waitFor();
});

test("a reload keeps the channel, the draft, the reply and a half-written command", inChromium, async () => {
  const { page, composer, button, say, mine, actOn, inThread } = await open();
  await say("a note to self");
  await actOn(mine("a note to self"), "Reply");
  await composer.fill("half a thought");
  await page.reload();
  await inThread("general");
  await page.getByText("Replying to you").waitFor();
  assert.equal(await composer.inputValue(), "half a thought");

  await composer.fill("/pi explain the code");
  await button("+ attachment").click();
  await page
    .getByLabel("attachment")
    .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("a") });
  await page.reload();
  await button("+ attachment").waitFor();
  await button("Send").click();
  await inThread("explain the code");
  await page.reload();
  assert.equal(await composer.inputValue(), "");
});

test("a new thread opens only in the tab that caused it", inChromium, async () => {
  const [first, second] = [await open(), await open()];
  await first.composer.fill("my draft");
  await second.mention("by a mention");
  await second.button("general").click();
  await second.say("/pi by a command");
  await second.inThread("by a command");
  await second.button("tasks").click();
  await second.mention("by a post");
  await first.page.getByRole("navigation").getByText("by a post").waitFor();
  assert.equal(await first.page.locator("main .bar h2").innerText(), "general");
  assert.equal(await first.composer.inputValue(), "my draft");
});

test("a post with no mention asks for one, and @Pi is one", inChromium, async () => {
  const { page, composer, button, say, inThread, reaches } = await open();
  await button("tasks").click();
  await say("no mention here");
  await inThread("no mention here");
  assert.match(await composer.getAttribute("placeholder"), /^Mention @pi/);
  await composer.fill("@P");
  await page.getByRole("option", { name: "@pi" }).waitFor();
  await say("@Pi now you");
  await reaches("now you", "read");
  assert.match(await composer.getAttribute("placeholder"), /^Write to pi/);
});

test("a thread's first message takes a reply, which survives a refusal and is quoted plainly", inChromium, async () => {
  const { page, composer, button, say, mine, pis, actOn, inThread, reaches } = await open();
  await say("@pi Quote me. **bold** `code` ||secret||\n-# small\n- [a link](https://example.test/a)");
  await inThread("Quote me");
  await pis("Done in").waitFor();
  await actOn(mine("Quote me"), "Reply");
  const file = { name: "big.bin", mimeType: "application/octet-stream", buffer: Buffer.alloc(10 * 2 ** 20 + 1) };
  await page.locator("input[type=file]").setInputFiles(file);
  await say("my reply");
  await page.getByRole("alert").getByText("big.bin is over").waitFor();
  await page.getByText("Replying to you").waitFor();
  await button("Remove big.bin").click();
  await composer.press("Enter");
  await reaches("my reply", "read");
  assert.equal(
    await mine("my reply").locator(".lead").innerText(),
    "you @pi Quote me. bold code (spoiler) small a link",
  );
});

test("on a phone every button fits a finger, and the toolbar covers no text", inChromium, async () => {
  const { page, button, composer, mention, mine, pis } = await open(PHONE);
  const smallButtons = () =>
    page.$$eval("button:not(.mention), [role=option]", (all) =>
      all
        .filter((each) => each.offsetHeight > 0 && Math.min(each.offsetHeight, each.offsetWidth) < 44)
        .map((each) => each.outerHTML),
    );
  await mention("explain the project");
  await pis("Done in").waitFor();
  await mine("explain").locator(".markdown").tap();
  const toolbar = await page.getByRole("group", { name: "Message actions" }).boundingBox();
  const texts = await page.$$eval("article :is(header, .markdown)", (all) =>
    all.map((each) => each.getBoundingClientRect().toJSON()),
  );
  assert.deepEqual(
    texts.filter(({ top, bottom }) => bottom > toolbar.y && top < toolbar.y + toolbar.height),
    [],
  );
  assert.deepEqual(await smallButtons(), []);
  await composer.fill("/pi ");
  for (const drawer of [/^Timeline/, "Channels"]) {
    await button(drawer).tap();
    assert.deepEqual(await smallButtons(), []);
  }
});

test("a command or a button that the edge does not answer is in the timeline", inChromium, async (t) => {
  const { page, button, mention, pis, reaches, totals } = await open();
  await mention("add a test");
  await pis("Done in").waitFor();
  await button("/diff").click();
  await button("Commit").waitFor();
  edge.hold();
  t.after(edge.release);
  await button(/^Restart the edge/).click();
  await page.getByText("pi is offline").waitFor();
  await button("/diff").click();
  await reaches("/diff", "unanswered");
  await button("Commit").click();
  await reaches("Commit", "unanswered");
  assert.equal((await totals()).failed, 2);
  edge.release();
  await button("Restart the edge Up").waitFor();
});

test("when tiller has ended, the page no longer says that pi is online or at work", inChromium, async () => {
  const { page, button, mention, toggle, flag } = await open();
  await toggle("Widen the gap").click();
  await mention("until the end");
  await flag("session", true).waitFor();
  process.kill(playground.program.pid, "SIGINT");
  await page.getByText("Not connected").waitFor();
  await page.getByText("pi is offline").waitFor();
  await flag("session", false).waitFor();
  assert.equal(await button(/Running$/).count(), 0);
});
