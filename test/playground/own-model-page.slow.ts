// The page in Chromium, with a pi folder that has a model: one on loopback, which each test tells what to say.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inChromium } from "../support/playground.ts";
import { assertRead, open, scratch, scripted, settings } from "./own-model-harness.ts";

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
      .locator(".traces li", { has: page.locator(".in-gap") })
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
    "![pixel](https://example.test/pixel.png) <style>*{display:none}</style><iframe src=/></iframe>",
  ];
  scripted.script = () => ({ text: hostile.join("\n") });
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

test("in the user's own folder, git and gh are not pointed at the stand-in for GitHub", inChromium, async () => {
  const { mention, pis, say } = await open();
  await mention("hello");
  await pis("Done in").waitFor();
  await say('/sh echo "set: [$GIT_CONFIG_GLOBAL$GIT_ALLOW_PROTOCOL$GH_CONFIG_DIR$GH_TOKEN]"');
  await pis("set: []").waitFor();
});
