// The way from an issue to a merged pull request, in Chromium at a phone's width, with the real git, npm and gh.
import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execaSync } from "execa";
import { inChromium, PHONE, startPlayground, useChromium } from "../support/playground.ts";

const playground = await startPlayground();
const open = useChromium(playground);
const skip = inChromium.skip || (execaSync("gh", ["--version"], { reject: false }).failed && "no gh on the PATH");

test("a visitor on a phone goes from an issue to a green and merged pull request", { skip }, async () => {
  const { page, button, pis } = await open({ ...PHONE, viewport: { width: 390, height: 844 } });
  // Two quick taps near each other count as a double click, which the page ignores, so this test clicks.
  const press = (text, name) => pis(text).getByRole("button", { name, exact: true }).last().click();
  const field = page.getByRole("dialog").getByRole("textbox").first();
  const endOfTurn = (number) =>
    button("Review")
      .nth(number - 1)
      .waitFor();
  // A form opens with a plain list of the files until the model's proposal has reached the edge.
  const submitProposal = async (name, proposal) => {
    for (let tries = 1; ; tries++) {
      await button(name).last().click();
      if ((await field.inputValue()) === proposal) return button("Submit").click();
      assert.ok(tries < 50, `The form has: ${await field.inputValue()}`);
      await button("Cancel").click();
    }
  };

  await button(/^From an issue/).click();
  await pis("Started from issue #1: A cent goes missing").waitFor();
  await pis("✓ setup npm ci").waitFor();
  await pis(/spare cents go to the first people[^]*Checks passed/).waitFor();
  const [worktree] = globSync(join(playground.root, "*", "home", "worktrees", "[0-9]*"));
  const read = (name) => readFileSync(join(worktree, name), "utf8");
  assert.match(read(".env"), /^CURRENCY=EUR\n/);

  await button("Review").click();
  assert.equal(await pis("File 1 of 1").locator(".removed").innerText(), "-  return shares;");
  await button("Comment").click();
  await field.fill("The last person pays");
  await button("Submit").click();
  await endOfTurn(2);
  await button("/undo").click();
  await pis("Undid 1 message and 1 file").waitFor();
  assert.match(read("split.js"), /shares\.map/);
  await button("Redo").click();
  await pis("Brought back 1 message").waitFor();
  assert.match(read("split.js"), /shares\.slice/);

  await button("/sh node --test").click();
  await pis(/pass 2\s.*fail 0/)
    .last()
    .waitFor();
  await button("/btw what changed?").click();
  await pis(/You last asked: “The last person pays”\s*I have edited split\.js/).waitFor();

  await button("/diff").click();
  await pis("against main").waitFor();
  await submitProposal("Open PR", "Give the spare cents to the last person");
  await pis("Opened pull request #2").waitFor();
  await press(/A check failed[^]*but README\.md did not/, "Keep it green");
  await pis("Keep it green pushed pi's fix").waitFor();
  await pis("The pull request's checks passed").waitFor();
  await press("review-bot[bot] reviewed", "Fix all");
  await pis(/I added the one test[^]*Checks passed/).waitFor();

  await button("/diff").click();
  await press("File 1 of 3", "Next");
  await pis("File 2 of 3").getByRole("combobox", { name: "Go to a file" }).click();
  await page.getByRole("option", { name: "split.test.js" }).click();
  await pis("File 3 of 3").locator(".added", { hasText: "one person pays it all" }).waitFor();
  assert.equal(await page.locator("article.selected").count(), 0);
  await press("I added the one test", "Update PR");
  await button("Submit").click();
  await pis("The pull request's checks passed").nth(1).getByRole("button", { name: "Merge PR" }).click();
  await press("The pull request is merged", "Clean up");
  await pis("Removed the worktree").waitFor();
  assert.ok(!existsSync(worktree));
  const overflowing = await page.$$eval("html, .messages, pre", (all) =>
    all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent),
  );
  assert.deepEqual(overflowing, []);
  assert.equal(await page.locator('a[href^="https:"]').count(), 0);

  // The next worktree starts from the merged branch, and is set up without a question.
  await button("Channels").click();
  await button("general").click();
  await button(/^From an issue/).click();
  await pis("It is closed.").waitFor();
  await pis(/go to the last person\. I did not change it\.\s*The tests pass, 3 of 3/)
    .first()
    .waitFor();
  const [next] = globSync(join(playground.root, "*", "home", "worktrees", "[0-9]*"));
  assert.match(readFileSync(join(next, "README.md"), "utf8"), /The last person pays/);
});
