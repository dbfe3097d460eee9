import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { makeScratch } from "./basics.ts";
import { executablePath, launchChromium } from "./chromium.ts";
import { tiller } from "./program.ts";
import { WAIT_TIMEOUT_MS } from "./watch.ts";

export const inChromium = { skip: !executablePath && !process.env.CI && "no Chromium on the PATH" };
export const PHONE = { viewport: { width: 360, height: 720 }, isMobile: true, hasTouch: true };

/**
 * The playground restarts its edge after a fixed time, which a loaded machine could miss. With the returned `env`,
 * Miniflare starts the real workerd through a script that first waits for as long as the test holds it.
 */
export function holdableEdge(folder) {
  const workerd = createRequire(import.meta.resolve("miniflare"))("workerd").default;
  const [script, marker] = [join(folder, "start-workerd"), join(folder, "hold-workerd")];
  const source = `#!/bin/sh\nwhile [ -e '${marker}' ]; do sleep 0.05; done\nexec '${workerd}' "$@"\n`;
  writeFileSync(script, source, { mode: 0o755 });
  return {
    env: { MINIFLARE_WORKERD_PATH: script },
    hold: () => writeFileSync(marker, ""),
    release: () => rmSync(marker, { force: true }),
  };
}

/** Runs `tiller start` with no token, in a scratch folder. */
export async function startPlayground({ scratch = makeScratch(), args = [], env = {} } = {}) {
  const program = tiller(["start", ...args], { ...scratch.env, ...env });
  const [, folder, link] = await program.prints(/works in (.+), with [^]*Open (\S+#\S+)\n/);
  const { origin, hash } = new URL(link);
  const address = (path) => `${origin}/api/${path}?secret=${hash.slice(1)}`;
  // `tiller()` registered an earlier `after` hook, which kills the program.
  after(async () => {
    await program.ended;
    await rm(scratch.root, { recursive: true });
  });
  const act = (action) => fetch(address("act"), { method: "POST", body: JSON.stringify(action) });
  return { ...scratch, program, folder, link, origin, address, act };
}

/** Returns a function that opens the page in a new tab. A test fails if the page throws or contacts another origin. */
export function useChromium({ link, origin }) {
  const errors = [];
  let browser;
  afterEach(async () => {
    for (const context of browser?.contexts() ?? []) await context.close();
    assert.deepEqual(errors.splice(0), []);
  });
  after(() => browser?.close());

  return async (options = { viewport: { width: 1320, height: 800 } }) => {
    browser ??= await launchChromium();
    const page = await browser.newPage(options);
    page.setDefaultTimeout(2 * WAIT_TIMEOUT_MS);
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && errors.push(line.text()));
    page.on("request", (request) => request.url().startsWith(origin) || errors.push(request.url()));
    await page.goto(link);
    const composer = page.getByRole("textbox", { name: "Message", exact: true });
    await composer.waitFor();
    return tabOf(page, composer);
  };
}

function tabOf(page, composer) {
  const tab = {
    page,
    composer,
    button: (name) => page.getByRole("button", { name, exact: typeof name === "string" }),
    toggle: (name) => page.getByRole("switch", { name }),
    mine: (hasText) => page.getByRole("article", { name: "From you" }).filter({ hasText }),
    pis: (hasText) => page.getByRole("article", { name: "From pi" }).filter({ hasText }),
    /** Waits until the timeline shows that the message with this text has reached this stage. */
    reaches: (text, stage) => page.locator(".traces li", { hasText: text }).locator(`.${stage}`).first().waitFor(),
    stages: (text) =>
      page
        .locator(".traces li", { hasText: text })
        .locator(".steps > span")
        .evaluateAll((steps) => steps.map(({ className }) => className)),
    flag: (name, value) => page.getByRole("img", { name: `${name}.isStreaming: ${value}` }),
    async totals() {
      const counts = await page.locator(".totals li").allTextContents();
      return Object.fromEntries(counts.map((text) => text.split(" ")).map(([count, name]) => [name, Number(count)]));
    },
    async say(text) {
      await composer.fill(text);
      await page.keyboard.press("Enter");
    },
    inThread: (name) => page.locator("main").getByRole("heading", { name, level: 2 }).waitFor(),
    async mention(text) {
      await tab.say(`@pi ${text}`);
      await tab.inThread(text);
    },
    async actOn(article, name) {
      await article.hover();
      await article.getByRole("button", { name }).click();
    },
  };
  return tab;
}
