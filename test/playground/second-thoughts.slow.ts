// The page at phone size with default settings: drafts, changes of mind, crashes, and results that are out of sight.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { crc32, deflateSync } from "node:zlib";
import { listCommandLines } from "../../src/host/processes.ts";
import { listen } from "../../src/playground/loopback.ts";
import { makeScratch } from "../support/basics.ts";
import { holdableEdge, inChromium, PHONE, startPlayground, useChromium } from "../support/playground.ts";

const scratch = makeScratch();
const edge = holdableEdge(scratch.root);
// The playground must start although the port in its settings is taken.
const taken = await listen(() => new Response());
after(() => taken.stop());
const playground = await startPlayground({ scratch, env: { ...edge.env, TILLER_PORT: new URL(taken.url).port } });
const openTab = useChromium(playground);
const press = (which) => playground.act({ kind: "switch", which });

async function open() {
  const tab = await openTab({ ...PHONE, viewport: { width: 390, height: 844 } });
  const goTo = async (name) => {
    await tab.button("Channels").click();
    await tab.page.getByRole("navigation").getByRole("button", { name, exact: true }).click();
  };
  await goTo("general");
  return {
    ...tab,
    goTo,
    /** The timeline is in a closed drawer, so this does not wait for it to be visible. */
    reaches: (text, stage) =>
      tab.page.locator(".traces li", { hasText: text }).locator(`.${stage}`).first().waitFor({ state: "attached" }),
    async useTool(text, name) {
      await tab.mine(text).locator(".markdown").click();
      await tab.mine(text).getByRole("button", { name }).click();
    },
  };
}

/** A PNG of noise, which has about 350 KB. */
function makePhoto() {
  const side = 340;
  const number = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([number(data.length), body, number(crc32(body))]);
  };
  const rows = Array.from({ length: side }, () => [Buffer.of(0), randomBytes(3 * side)]).flat();
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([number(side), number(side), Buffer.of(8, 2, 0, 0, 0)])),
    chunk("IDAT", deflateSync(Buffer.concat(rows))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

test("a task with a photo is done, and is not compacted away", inChromium, async () => {
  const { page, mention, pis } = await open();
  await page.locator("input[type=file]").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: makePhoto() });
  await mention("run the tests");
  assert.match(await pis("Done in").innerText(), /✕ bash[^]*\b\d% /);
  await pis("1 failing").first().waitFor();
});

test("each channel has its own draft, and a schedule's thread does not take over the page", inChromium, async () => {
  const { page, composer, button, goTo, say, pis } = await open();
  await goTo("pi");
  await page.locator("input[type=file]").setInputFiles({ name: "a.txt", mimeType: "", buffer: Buffer.from("a") });
  await composer.fill("for the DM");
  await goTo("general");
  assert.equal(await composer.inputValue(), "");
  assert.equal(await button("Remove a.txt").count(), 0);

  await say("/schedule add when: in 5s  prompt: Explain the project");
  await pis(/Schedule 1.*Explain the project/s)
    .locator("button.card", { hasText: /[2-9] messages/ })
    .waitFor();
  assert.equal(await page.locator("main .bar h2").innerText(), "general");

  await goTo("pi");
  await button("Remove a.txt").waitFor();
  await page.reload();
  assert.equal(await composer.inputValue(), "for the DM");
});

test("a message that is edited in the gap is read once, and a deleted one is withdrawn", inChromium, async (t) => {
  const { page, button, goTo, mention, useTool, reaches, totals, pis } = await open();
  const before = await totals();
  await press("widen");
  t.after(() => press("narrow"));
  await mention("bake a cake");
  await reaches("bake a cake", "taken");
  await useTool("bake a cake", "Delete");
  await reaches("bake a cake", "withdrawn");

  await goTo("tasks");
  await mention("bake some bread");
  await reaches("bake some bread", "taken");
  await useTool("bake some bread", "Edit message");
  await page.getByLabel("Edited message").fill("@pi boil an egg");
  await button("save").click();
  await reaches("boil an egg", "steer");
  await button("Turn that off").click();
  await pis("Done in").waitFor();
  await pis(/understand it:\s*boil an egg\s*I can/).waitFor();
  assert.partialDeepStrictEqual(await totals(), { read: before.read + 1, withdrawn: 1, doubled: 0, lost: 0 });
});

test("the gap ends when the session's process is killed", inChromium, async (t) => {
  const { page, mention, say, pis, reaches } = await open();
  await mention("hello");
  await pis("Done in").waitFor();
  await press("widen");
  t.after(() => press("narrow"));
  await say("and again");
  await reaches("and again", "taken");
  // With the edge down, no new process starts and reports flags of its own.
  edge.hold();
  t.after(edge.release);
  await press("restart");
  await page.getByText("pi is offline").waitFor({ state: "attached" });
  const own = playground.program.processTree().map(({ pid }) => pid);
  for (const { pid, command } of await listCommandLines())
    if (own.includes(pid) && /session/.test(command)) process.kill(pid, "SIGKILL");
  await page.getByText("The last gap took").waitFor({ state: "attached" });
  await press("narrow");
  edge.release();
  await reaches("and again", "read");
});

test("while the edge is down, a deleted message is withdrawn and nothing private is shown", inChromium, async (t) => {
  const { page, button, say, pis, useTool, reaches, totals } = await open();
  await say("/login playground");
  await pis("How do you log in?").getByRole("combobox").click();
  await page.getByRole("option", { name: "Use an API key" }).click();
  await button("Answer").click();
  await page.getByRole("dialog").getByRole("textbox").fill("playground-hunter2");
  edge.hold();
  t.after(edge.release);
  await press("restart");
  await page.getByText("pi is offline").waitFor({ state: "attached" });
  await button("Submit").click();
  await reaches("A form", "unanswered");
  await page.keyboard.press("Escape");
  appendFileSync(join(playground.folder, ".env"), "DB_PASSWORD=hunter2-of-the-project\n");
  await say("@pi a slip: hunter2-of-the-project");
  await useTool("a slip", "Delete");
  await reaches("a slip", "deleted");
  await say("/project clone url: https://me:hunter2@host.test/a");
  await reaches("/project clone", "unanswered");
  assert.doesNotMatch(await page.locator("#timeline").innerHTML(), /hunter2/);
  assert.equal((await totals()).waiting, 0);
  edge.release();
  await page.getByText("pi is online").waitFor({ state: "attached" });
});

test("Next shows the new page from its start, and a result out of sight is announced", inChromium, async () => {
  const { page, button, mention, say, mine, pis } = await open();
  const list = page.locator(".messages");
  const isInSight = async (locator) => {
    const [{ y }, box] = [await locator.boundingBox(), await list.boundingBox()];
    return y >= box.y - 1 && y < box.y + box.height;
  };
  await mention("good day");
  await pis("Done in").waitFor();
  await say("/sh seq -f 'line %g of a file whose lines are long enough to wrap' 99 > a.txt");
  await pis("Exit code 0").waitFor();
  await say("/diff ");
  await pis("page 1 of").getByRole("button", { name: "Next" }).click();
  await pis("page 2 of").waitFor();
  assert.ok(await isInSight(pis("page 2 of")));

  // The machine sleeps until the list is scrolled up, so that the result cannot arrive earlier.
  await press("sleep");
  await say("run the tests");
  await mine("run the tests").getByText("⏳").waitFor();
  await list.evaluate(
    (box) => new Promise((resolve) => (box.addEventListener("scrollend", resolve), box.scrollTo(0, 0))),
  );
  await button("Wake it").click();
  await pis("1 failing").last().waitFor();
  await button("New messages below").click();
  await button("New messages below").waitFor({ state: "detached" });
  assert.ok(await isInSight(pis("1 failing").last()));
});
