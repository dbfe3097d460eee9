// A plan, a preview and two child threads, in Chromium at a phone's width.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inChromium, PHONE, startPlayground, useChromium } from "../support/playground.ts";

const playground = await startPlayground();
const open = useChromium(playground);

/** The `return` statement of `split.js` in each worktree, oldest first. */
const statements = () =>
  globSync(join(playground.root, "*", "home", "worktrees", "[0-9]*"))
    .sort()
    .map(
      (folder) =>
        /return (shares;|shares\.map|\[\.\.\.shares\.slice)/.exec(readFileSync(join(folder, "split.js"), "utf8"))[1],
    );

test("a visitor revises and approves a plan, opens the app, and merges one of two children", inChromium, async () => {
  const tab = await open({ ...PHONE, viewport: { width: 390, height: 844 } });
  const { page, button, pis } = tab;
  await button(/^Get a plan first/).waitFor();
  await button(/^Get a plan first/).click();
  await pis(/to the first people[^]*This is a plan/)
    .getByRole("button", { name: "Revise" })
    .click();
  await page.getByRole("dialog").getByRole("textbox").fill("The last person pays");
  await button("Submit").click();
  const revised = pis(/to the last person[^]*This is a plan/);
  await revised.waitFor();
  assert.deepEqual(statements(), ["shares;"]);
  await revised.getByRole("button", { name: "Approve" }).click();
  await pis(/spare cents go to the last person[^]*Checks passed/).waitFor();

  await tab.say("Start the app");
  await button("Open preview").click();
  const link = pis("Preview of port").getByRole("link");
  await link.waitFor();
  const [app] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
  await app.getByText("3.33 + 3.33 + 3.34").waitFor();
  await app.close();

  await button("Channels").click();
  await button("general").click();
  await button(/^Try both ways/).click();
  await pis("merge the one that you prefer").waitFor();
  const post = pis(/^[^]{0,40}Child threads ·/);
  await post.filter({ hasText: /done[^]*check passed[^]*done[^]*check passed/ }).waitFor();
  await post.getByRole("button", { name: "Merge 1 into parent" }).click();
  await pis("Nothing is committed yet").waitFor();
  assert.deepEqual(statements().slice(1), ["shares.map", "shares.map", "[...shares.slice"]);
  const overflowing = await page.$$eval(
    "html, .messages",
    (all) => all.filter((each) => each.scrollWidth > each.clientWidth).length,
  );
  assert.equal(overflowing, 0);
});
