// The longer stories in Chromium: the playground's switches, Stop, edits and forms.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inChromium } from "../support/playground.ts";
import { assertRead, edge, holdModel, open, playground, scripted } from "./own-model-harness.ts";

test("what is sent to a sleeping machine waits, and is read when it wakes", inChromium, async () => {
  const tab = await open();
  const { toggle, mention, say, mine, reaches, totals, pis } = tab;
  await mention("before the nap");
  await pis("Done in").waitFor();
  await toggle("Sleep the machine").click();
  await say("nap one");
  await say("nap two");
  await reaches("nap two", "stored");
  await mine("nap two").getByText("⏳").waitFor();
  assert.equal((await totals()).waiting, 2);
  await toggle("Sleep the machine").click();
  await assertRead(tab, ["before the nap", "nap one", "nap two"]);
});

test("a steer that is in pi's queue when the worker dies is submitted again", inChromium, async () => {
  const tab = await open();
  const { button, mention, say, reaches, stages, pis, totals } = tab;
  const { sent } = await totals();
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
  assert.equal((await totals()).sent, sent + 2);
});

test(
  "a message outlasts a restart of the edge, and a command fails visibly and keeps its input",
  inChromium,
  async (t) => {
    const tab = await open();
    const { page, button, mention, say, pis, totals } = tab;
    await mention("before the restart");
    await pis("Done in").waitFor();
    edge.hold();
    t.after(edge.release);
    await button(/^Restart the edge/).click();
    await page.getByText("pi is offline").waitFor();
    await say("to nobody yet");
    await say("/pi a command");
    await page.getByRole("alert").getByText("The application did not respond").waitFor();
    assert.equal(await page.getByRole("textbox", { name: "prompt" }).inputValue(), "a command");
    edge.release();
    await button("Restart the edge Up").waitFor();
    await assertRead(tab, ["before the restart", "to nobody yet"]);
    assert.equal((await totals()).failed, 1);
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

test("Stop returns a message, Run sends it again, and edits and deletions take effect", inChromium, async () => {
  const { page, button, mention, say, mine, pis, reaches, actOn, totals } = await open();
  let release = holdModel();
  await mention("second thoughts");
  await reaches("second thoughts", "read");
  await say("handed back");
  await reaches("handed back", "taken");
  await button("Stop").click();
  await mine("handed back").getByText("↩️").waitFor();
  assert.equal((await totals()).returned, 1);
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
  assert.deepEqual(scripted.saw, ["second thoughts", "handed back", "use tabs"]);

  await actOn(pis("Read: use tabs"), "Reply");
  await say("why");
  await pis("Read: why").first().waitFor();
  assert.match(scripted.saw.at(-1), /^why\n\nThis replies to[^]*Read: use tabs/);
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
