// The page in Chromium, with the scripted model at work on the sample.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { test } from "node:test";
import { execaSync } from "execa";
import { eventually, PNG } from "../support/basics.ts";
import { inChromium, PHONE, startPlayground, useChromium } from "../support/playground.ts";

// The real bot's allow list must not keep the visitor out of the playground.
const playground = await startPlayground({ env: { TILLER_ALLOW_USERS: "123456789012345678" } });
const open = useChromium(playground);
const inSample = (program, ...args) =>
  execaSync(program, args, { cwd: playground.folder, env: playground.env, extendEnv: false, reject: false }).stdout;
const latestWorktree = () =>
  globSync(join(playground.root, "*", "home", "worktrees", "[0-9]*"))
    .sort()
    .at(-1);

test("one click starts the task, a steer changes the fix, and Commit keeps it", inChromium, async () => {
  const { page, button, mine, pis, flag, stages, totals } = await open();
  await page.getByText("Scripted model", { exact: true }).waitFor();
  assert.match(inSample(process.execPath, "--test"), /fail 1/);

  await button(/^Fix the failing test/).click();
  await flag("agent", true).waitFor();
  await button("Give the spare cents to the last person").click();
  await pis(/the spare cents go to the last person[^]*The tests pass, 2 of 2/)
    .first()
    .waitFor();
  await pis(/Done in[^]*✕ bash[^]*✓ edit[^]*✓ bash/).waitFor();
  await flag("session", false).waitFor();
  const { split } = await import(join(latestWorktree(), "split.js"));
  assert.deepEqual(split(1000, 3), [333, 333, 334]);
  for (const text of ["Fix the failing test", "spare cents"]) await mine(text).getByText("✅ 1").waitFor();
  assert.deepEqual(await stages("Fix the failing"), ["sent", "stored", "start", "taken", "read"]);
  assert.deepEqual(await stages("spare cents"), ["sent", "stored", "steer", "taken", "read"]);
  assert.deepEqual(await totals(), { sent: 2, read: 2, waiting: 0, returned: 0, lost: 0, doubled: 0 });

  await button("/diff").click();
  await pis("1 file changed").getByRole("button", { name: "Commit" }).click();
  await page.getByRole("dialog", { name: "Commit" }).getByRole("textbox").fill("Lose no cent");
  await button("Submit").click();
  await pis("Committed 1 file").waitFor();
  assert.equal(inSample("git", "log", "-1", "--format=%s", "--branches=tiller/*"), "Lose no cent");
});

test("by keyboard alone: a mention, autocomplete, a menu, a button and a form", inChromium, async () => {
  const { page, pis, mine, inThread, button } = await open();
  const { keyboard } = page;
  const selected = (name) => page.getByRole("option", { name, selected: true }).waitFor();
  const backTo = async (target) => {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      assert.ok(presses < 60, "Shift-Tab never reached it");
      await keyboard.press("Shift+Tab");
    }
  };

  await backTo(button("general"));
  await keyboard.press("Enter");
  await keyboard.type("@");
  await selected("@pi");
  await keyboard.press("Tab");
  await keyboard.type("bake a cake\n");
  await inThread("bake a cake");
  await pis(/do not understand it:\s*bake a cake/)
    .first()
    .waitFor();
  await pis("Done in").waitFor();

  await keyboard.type("/r");
  await selected("/resume");
  await keyboard.press("ArrowDown");
  await selected("/run");
  await keyboard.type("\nrele");
  // The edge responds with no choices if a loaded worker is too slow for Discord. A person would then type again.
  await eventually(async () => {
    const response = page.waitForResponse((each) => each.request().postData()?.includes('"relea"') ?? false);
    await keyboard.type("a");
    const { choices = [] } = await (await response).json();
    if (choices.length === 0) await keyboard.press("Backspace");
    return choices.length > 0;
  });
  await selected(/release/);
  await keyboard.type("\n\n");

  await backTo(page.getByRole("combobox", { name: "Choose" }));
  await keyboard.press("ArrowDown");
  await keyboard.press("ArrowDown");
  await selected("1.1.0");
  await keyboard.press("Enter");
  await backTo(button("Answer"));
  await keyboard.press("Enter");
  await page.getByRole("dialog").getByLabel("What is new in 1.1.0?").waitFor();
  await keyboard.type("Keys work\n");
  await pis("The sample is now at 1.1.0").waitFor();
  assert.equal(readFileSync(join(latestWorktree(), "CHANGELOG.md"), "utf8"), "- 1.1.0: Keys work\n");

  await backTo(pis("Changed 2 files"));
  const count = await page.getByRole("article").count();
  for (let presses = 1; presses < count; presses++) await keyboard.press("ArrowUp");
  await mine("bake a cake").getByRole("button", { name: "Edit message" }).waitFor();
  await keyboard.press("Escape");
  await keyboard.type("/status\n");
  await backTo(button("Dismiss message"));
  await keyboard.press("Enter");
  await pis("Only you can see this").waitFor({ state: "detached" });
});

test("uploads reach pi's disk and come back, as a download and as a picture", inChromium, async () => {
  const { page, button, composer, mine, pis } = await open();
  await button("pi").click();
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button("Attach files").click()]);
  await chooser.setFiles([
    { name: "notes.html", mimeType: "text/html", buffer: Buffer.from("<b>notes</b>") },
    { name: "dot.png", mimeType: "image/png", buffer: PNG },
    { name: "wrong.txt", mimeType: "text/plain", buffer: Buffer.from("no") },
  ]);
  await button("Remove wrong.txt").click();
  await composer.press("Enter");

  const picture = pis("Here is your file again").getByRole("img", { name: /\.png$/ });
  assert.equal(await picture.evaluate((image) => image.decode().then(() => image.naturalWidth)), 1);
  const link = pis("Here is your file again").getByRole("link", { name: /\.html/ });
  const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
  assert.equal(await textOf(await download.createReadStream()), "<b>notes</b>");
  assert.equal(await mine("notes.html").getByRole("link").count(), 2);
  await pis("Done in").waitFor();
});

test("at phone width, all fits, and the channels and the timeline are a tap away", inChromium, async () => {
  const { page, button, composer, pis, mine, inThread, toggle, reaches } = await open(PHONE);
  const assertFits = async () => {
    const widths = await page.$$eval("html, .messages, .sections, .composer", (all) =>
      all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className),
    );
    assert.deepEqual(widths, []);
  };
  assert.ok(await toggle("Widen the gap").isHidden());
  await button("Channels").tap();
  await button("tasks").tap();
  await composer.fill(`@pi explain the project ${"x".repeat(200)}`);
  await button("Send").tap();
  await inThread("explain the project");
  await pis(/splits a bill into whole cents[^]*export function split/)
    .first()
    .waitFor();
  await pis("Done in").waitFor();
  await assertFits();

  await mine("explain").locator("header").tap();
  await button("Add reaction").tap();
  await button("🎉").tap();
  await mine("explain").getByRole("button", { name: "🎉 1", pressed: true }).waitFor();

  await button(/^Timeline/).tap();
  await reaches("explain", "read");
  await assertFits();
  assert.ok(await toggle("Widen the gap").isVisible());
});

test("the scripted model leaves a stopped task alone, and /compact works more than once", inChromium, async () => {
  const { button, mention, say, pis, flag } = await open();
  await button("general").click();
  await mention("fix it, and add a test");
  await flag("agent", true).waitFor();
  await button("Stop").click();
  await pis("Stopped").waitFor();
  for (const [round, text] of ["hello", "hello again"].entries()) {
    await say(text);
    await pis("Done in").nth(round).waitFor();
    assert.doesNotMatch(
      await pis(new RegExp(`understand it:\\s*${text}`))
        .last()
        .innerText(),
      /Tests:|tests pass|history/,
    );
    await say("/compact ");
    await pis("Compacted from").nth(round).waitFor();
  }
});

test("/login signs in to the stand-in provider, and /project clone copies the sample", inChromium, async () => {
  const { page, button, mention, pis } = await open();
  await button("general").click();
  await mention("good morning");
  await button("general").click();
  await button("/login playground").click();
  await pis("How do you log in?").getByRole("combobox").click();
  await page.getByRole("option", { name: "Use an API key" }).click();
  await button("Answer").click();
  await page.getByRole("dialog").getByRole("textbox").fill("playground-any-key");
  await button("Submit").click();
  await pis("Logged in").waitFor();

  await button("/project clone").click();
  await page.getByText("split-the-bill, copy").waitFor();
  assert.match(readFileSync(join(playground.folder, "..", "copy", "split.js"), "utf8"), /export function split/);
});
