// The page at phone size, with the failures that the scripted model simulates, and the ways on from each.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inChromium, PHONE, startPlayground, useChromium } from "../support/playground.ts";

const openTab = useChromium(await startPlayground());

async function openThread(task) {
  const tab = await openTab(PHONE);
  await tab.button("Channels").tap();
  await tab.button("general").tap();
  await tab.mention(task);
  return tab;
}

async function assertSettled({ page, totals }) {
  await page.locator(".to-timeline .session:not(.on)").waitFor();
  assert.partialDeepStrictEqual(await totals(), { waiting: 0, returned: 0, lost: 0, doubled: 0 });
}

for (const [failure, notice, label] of [
  ["an outage", /The run failed[^]*Simulated outage/, "Retry"],
  ["an empty answer", /without saying anything/, "Continue"],
  ["a usage limit", /Paused until \w[^<]+\d:\d\d/, "Retry now"],
])
  test(`after ${failure}, ${label} goes on`, inChromium, async () => {
    const tab = await openThread(`simulate ${failure}`);
    await tab.pis(notice).getByRole("button", { name: label, exact: true }).tap();
    await tab.pis("The simulated failure is over").first().waitFor();
    await assertSettled(tab);
  });

test("a refusal outlasts Retry, and ends when pi goes on without the message", inChromium, async () => {
  const tab = await openThread("simulate a refusal");
  await tab.button("Retry").tap();
  await tab.pis("Simulated refusal").nth(1).getByRole("button", { name: "Go on without it" }).tap();
  await tab.pis("Done in").waitFor();
  await assertSettled(tab);
});

test("Stop returns many waiting messages in one receipt, and Run all sends them again", inChromium, async () => {
  const tab = await openThread("simulate a usage limit");
  await tab.button("Retry now").waitFor();
  const texts = ["one", "two", "three", "four", "five", "six"].map((word) => `note ${word}`);
  for (const text of texts) await tab.say(text);
  await tab.mine("note six").getByText("⏳").waitFor();
  await tab.say("/stop");
  await tab.pis("pi did not read 6 messages").getByRole("button", { name: "Run all" }).tap();
  for (const text of texts) await tab.mine(text).getByText("✅").waitFor();
  await tab.pis("Done in").waitFor();
  await assertSettled(tab);
});

test("a waiting message that is edited down to nothing is withdrawn, not lost", inChromium, async () => {
  const tab = await openThread("simulate a usage limit");
  await tab.button("Retry now").waitFor();
  await tab.say("on second thought");
  await tab.mine("on second thought").getByText("⏳").waitFor();
  await tab.composer.press("ArrowUp");
  await tab.page.getByLabel("Edited message").fill("@pi");
  await tab.button("save").tap();
  await tab.button(/^Timeline/).tap();
  await tab.reaches("on second thought", "withdrawn");
  await assertSettled(tab);
});
