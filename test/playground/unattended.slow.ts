// A schedule and a hook, in Chromium at a phone's width.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inChromium, PHONE, startPlayground, useChromium } from "../support/playground.ts";

const open = useChromium(await startPlayground());

test("a visitor on a phone fires a schedule, and then a hook twice", inChromium, async () => {
  const { page, button, pis } = await open({ ...PHONE, viewport: { width: 390, height: 844 } });
  const toChannel = async () => {
    await button("Channels").click();
    await button("general").click();
  };
  const readReport = async (starter) => {
    await starter.locator("button.card").click();
    await pis(/has run\. Its report is above/).waitFor();
    await pis(/1 failing/)
      .last()
      .waitFor();
    await toChannel();
  };
  await button(/^Fix the failing test/).click();
  await button("Stop").click();
  await toChannel();

  await button("/schedule in 5s").click();
  await pis(/Schedule 1.*Next: /s).waitFor();
  await readReport(pis(/Schedule 1 \(\w+\): Run the tests/));

  await button("/hook add").click();
  await pis(/Secret: /).waitFor();
  for (const index of [0, 1]) {
    await button("Send the hook a failed build").click();
    await readReport(pis(/Hook 2 \(\w+\): Run the tests/).nth(index));
  }
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});
