// `npm run screenshot`: types the guide's examples into the playground, and saves the pictures for the README and the manual.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { makeScratch } from "../support/basics.ts";
import { launchChromium } from "../support/chromium.ts";

const ROOT = join(import.meta.dirname, "..", "..");
const SIZE_LIMIT = 350_000;
const DESKTOP = { viewport: { width: 1320, height: 940 }, deviceScaleFactor: 1.25 };
const PHONE = { viewport: { width: 390, height: 844 }, deviceScaleFactor: 1.25, isMobile: true, hasTouch: true };

async function linkOf(program) {
  for await (const line of createInterface(program.stdout)) if (line.startsWith("Open ")) return line.slice(5);
  throw new Error("The playground ended without a link: fix what it printed above.");
}

function save(name, picture) {
  assert.ok(picture.length < SIZE_LIMIT, `${name} has ${picture.length} bytes: make the viewport smaller.`);
  const file = join(ROOT, "docs", name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, picture);
  console.log(`Wrote docs/${name}, ${Math.round(picture.length / 1000)} KB.`);
}

function tabOf(page, privatePaths) {
  const button = (name) => page.getByRole("button", { name, exact: typeof name === "string" });
  const pis = (hasText) => page.getByRole("article", { name: "From pi" }).filter({ hasText });
  return {
    page,
    button,
    pis,
    press: (text, name) => pis(text).getByRole("button", { name, exact: true }).last().click(),
    async say(text) {
      await page.getByRole("textbox", { name: "Message", exact: true }).fill(text);
      await page.keyboard.press("Enter");
    },
    async goToGeneral() {
      await button("Channels").click();
      await button("general").click();
    },
    /** With `first`, the picture begins at that message, and the page is scrolled back to its end afterwards. */
    async capture(first) {
      await page.mouse.move(0, 0);
      await first?.evaluate((message) => message.scrollIntoView());
      const text = await page.locator("body").innerText();
      for (const path of privatePaths) assert.ok(!text.includes(path), `The page shows ${path}.`);
      const picture = await page.screenshot();
      if (first) await page.locator(".messages").evaluate((list) => list.scrollTo(0, list.scrollHeight));
      return picture;
    },
  };
}

/** Runs `story` in a playground of its own. */
async function inPlayground(browser, device, story) {
  // A pi folder with no model, so that the scripted one is used whoever runs this.
  const scratch = makeScratch();
  const program = spawn(process.execPath, [join(ROOT, "bin", "tiller.js"), "start"], {
    env: { ...scratch.env, TILLER_MACHINE_NAME: "laptop" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(program, "exit");
  try {
    const page = await browser.newPage({ ...device, locale: "en-US" });
    page.setDefaultTimeout(120_000);
    await page.goto(await linkOf(program));
    await story(tabOf(page, [scratch.root, join(ROOT, "/")]));
    await page.close();
  } finally {
    program.kill("SIGINT");
    await ended;
    rmSync(scratch.root, { recursive: true, force: true });
  }
}

async function timeline({ page, button, pis, capture }) {
  await button(/^Try to lose a message/).click();
  await page.getByText(/In the gap now, for [2-9]\.\d s/).waitFor();
  await button("Give the spare cents to the last person").click();
  await pis("Done in").waitFor();
  await pis(/The tests pass, 2 of 2[^]*Checks passed/).waitFor();
  await button(/✅/).nth(1).waitFor();
  await page.getByText("in the gap", { exact: true }).waitFor();
  save("playground.png", await capture());
}

async function steeringAndDiff({ button, pis, say, capture }) {
  await say("@pi Fix the failing test");
  await button("Stop").waitFor();
  await say("Give the spare cents to the last person");
  await pis(/to the last person[^]*Checks passed/).waitFor();
  save("guide/pictures/steering.png", await capture(pis("Done in")));

  await say("/diff ");
  await pis("File 1 of 1").waitFor();
  save("guide/pictures/diff.png", await capture());
}

async function children({ pis, say, capture, goToGeneral }) {
  await goToGeneral();
  await say("@pi Try both ways");
  await pis("merge the one that you prefer").waitFor();
  const list = pis(/Child threads ·[^]*check passed[^]*check passed/);
  await list.waitFor();
  save("guide/pictures/children.png", await capture(list));
}

/** Returns three pictures, each with its caption. */
async function issueToPullRequest({ page, button, pis, press, say, capture, goToGeneral }) {
  await goToGeneral();
  await say("@pi https://github.com/tiller_playground/split-the-bill/issues/1");
  await pis("Checks passed").waitFor();
  const issue = await capture(page.getByRole("article", { name: "From you" }));

  await say("/diff ");
  await pis("File 1 of 1").waitFor();
  const diff = await capture();

  // The form has only a list of the files until the model's proposal has reached the edge.
  for (let tries = 1; ; tries++) {
    await button("Open PR").click();
    const title = await page.getByRole("dialog").getByRole("textbox").first().inputValue();
    if (title.includes("spare cents")) break;
    assert.ok(tries < 50, `The form has: ${title}`);
    await button("Cancel").click();
  }
  await button("Submit").click();
  await pis("review-bot[bot] reviewed").waitFor();
  await pis("A check failed").waitFor();
  save("guide/pictures/pull-request.png", await capture(pis("Opened pull request")));

  await press("A check failed", "Keep it green");
  await pis("The pull request's checks passed").waitFor();
  return { "Paste an issue": issue, "Review the fix": diff, "Get a green pull request": await capture() };
}

async function sideBySide(browser, pictures) {
  const figures = Object.entries(pictures).map(
    ([caption, picture], index) =>
      `<div><p>${index + 1}. ${caption}</p><img src="data:image/png;base64,${picture.toString("base64")}"></div>`,
  );
  const page = await browser.newPage({ viewport: { width: 1600, height: 900 } });
  await page.setContent(`<style>
    main { display: flex; gap: 24px; width: fit-content; padding: 0 24px 24px; background: #111214; color: white; }
    p { margin: 20px 0; font: bold 26px sans-serif; text-align: center; }
    img { display: block; border-radius: 16px; }
  </style><main>${figures.join("")}</main>`);
  return page.locator("main").screenshot();
}

const browser = await launchChromium();
try {
  await inPlayground(browser, PHONE, async (tab) => {
    await steeringAndDiff(tab);
    await children(tab);
    save("guide/pictures/issue-to-pull-request.png", await sideBySide(browser, await issueToPullRequest(tab)));
  });
  await inPlayground(browser, DESKTOP, timeline);
} finally {
  await browser.close();
}
