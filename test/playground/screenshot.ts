// `npm run screenshot`: steers a real run in the playground, and saves the picture for the README.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { makeScratch } from "../support/basics.ts";
import { launchChromium } from "../support/chromium.ts";

const ROOT = join(import.meta.dirname, "..", "..");
const SIZE_LIMIT = 300_000;

async function linkOf(program) {
  for await (const line of createInterface(program.stdout)) if (line.startsWith("Open ")) return line.slice(5);
  throw new Error("The playground ended without a link: fix what it printed above.");
}

const browser = await launchChromium();
// A pi folder with no model, so that the scripted one is used whoever runs this.
const scratch = makeScratch();
const env = { ...scratch.env, TILLER_MACHINE_NAME: "laptop" };
const program = spawn(process.execPath, [join(ROOT, "bin", "tiller.js"), "start"], {
  env,
  stdio: ["ignore", "pipe", "inherit"],
});
const ended = once(program, "exit");
try {
  const page = await browser.newPage({
    viewport: { width: 1320, height: 940 },
    deviceScaleFactor: 1.25,
    locale: "en-US",
  });
  page.setDefaultTimeout(90_000);
  await page.goto(await linkOf(program));
  await page.getByRole("button", { name: "Try to lose a message" }).click();
  await page.getByText(/In the gap now, for [2-9]\.\d s/).waitFor();
  await page.getByRole("button", { name: "Give the spare cents to the last person" }).click();
  await page.getByText("Done in").waitFor();
  await page.getByText("The tests pass, 2 of 2").waitFor();
  await page.getByRole("button", { name: "Review" }).waitFor();
  await page.getByRole("button", { name: "✅" }).nth(1).waitFor();
  await page.getByText("in the gap", { exact: true }).waitFor();
  await page.mouse.move(0, 0);

  const text = await page.locator("body").innerText();
  for (const own of [scratch.root, join(ROOT, "/")]) assert.ok(!text.includes(own), `The page shows ${own}.`);
  const picture = await page.screenshot();
  assert.ok(picture.length < SIZE_LIMIT, `The picture has ${picture.length} bytes: make the viewport smaller.`);
  writeFileSync(join(ROOT, "docs", "playground.png"), picture);
  console.log(`Wrote docs/playground.png, ${Math.round(picture.length / 1000)} KB.`);
} finally {
  program.kill("SIGINT");
  await Promise.all([ended, browser.close()]);
  rmSync(scratch.root, { recursive: true, force: true });
}
