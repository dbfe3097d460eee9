import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { get } from "node:http";
import { rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { makeScratch } from "../support/basics.ts";
import { tiller } from "../support/program.ts";

const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find(existsSync);

const scratch = makeScratch();
const program = tiller(["start"], { ...scratch.env, TILLER_PORT: "0" });
const [link] = await program.prints(/http:\S+#\S+/);
after(async () => {
  await program.ctrlC();
  await rm(scratch.root, { recursive: true });
});

test("the page needs the link's secret, and its own Host and Origin", async () => {
  const { origin, hash } = new URL(link);
  const act = (secret, headers) => fetch(`${origin}/api/act?secret=${secret}`, { method: "POST", body: "{}", headers });
  assert.equal((await act("guess")).status, 403);
  assert.equal((await act(hash.slice(1), { origin: "http://elsewhere.test" })).status, 403);
  assert.equal((await act(hash.slice(1))).status, 400);
  const rebound = await new Promise((resolve) => get(origin, { headers: { host: "elsewhere.test" } }, resolve));
  assert.equal(rebound.resume().statusCode, 403);
});

test(
  "in a browser: mention, steer, stop, run again, attach, edit and delete",
  { skip: !executablePath && !process.env.CI && "no Chromium on the PATH" },
  async () => {
    const args = [
      "--disable-background-networking",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ];
    const browser = await chromium.launch({ executablePath, args });
    after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(link);
    await page.getByText("with a scripted model").waitFor();
    const say = async (text) => {
      await page.getByLabel("Message", { exact: true }).fill(text);
      await page.keyboard.press("Enter");
    };

    const articles = page.getByRole("article");
    const mine = (text) => page.locator("article.mine").filter({ hasText: text });

    await say("@pi look around");
    await page.getByText("step 1").waitFor();
    await say("<img src=x> mind the tests");
    await mine("mind the tests").getByText("⏳").waitFor();
    await page.getByRole("button", { name: "Stop" }).click();
    await page.getByRole("button", { name: "Run" }).click();

    await articles
      .filter({ hasText: /This is what I read[^]*2\. <img src=x> mind the tests[^]*tool results/ })
      .first()
      .waitFor();
    await page.getByText("Done in").waitFor();

    await say("once more");
    await articles.filter({ hasText: "Working" }).getByText("step 1").waitFor();
    await say("never mind");
    await mine("never mind").getByRole("button", { name: "Delete" }).click();
    await page
      .locator("#files")
      .setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("notes") });
    await say("use spaces");
    await mine("use spaces").getByRole("button", { name: "Edit message" }).click();
    await page.getByRole("dialog").getByRole("textbox").fill("use tabs");
    await page.getByRole("button", { name: "Submit" }).click();

    await page.getByText("Done in").nth(1).waitFor();
    const answer = articles.filter({ hasText: "This is what I read" }).last();
    assert.match(await answer.innerText(), /1\. once more\n2\. use tabs\s+The attachment "notes.txt"/);
    assert.equal(await page.locator("img").count(), 0);
    await mine("use tabs").getByText("✅").waitFor();
    await articles.filter({ hasText: "Here is your file again" }).getByRole("link").waitFor();
  },
);
