// The buttons of a page of code, with the default settings.
import assert from "node:assert/strict";
import { test } from "node:test";
import { buttonsOf } from "../../support/channel-driver.ts";
import { numberedLines, review, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": numberedLines(20), "b.txt": "b\n", ".gitignore": "out/\n" };
const { start } = await useDefaultProjects({ app: { files } });

test("Back and Next keep their places, in a row with nothing else", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "echo 1 > x; echo 2 > y");
  const { page } = await review(thread);
  const layout = () => page.components.map((row) => row.components.map(({ label }) => label ?? "menu"));
  const expected = [["Comment", "Revert file"], ["menu"], ["Back", "Next"]];
  assert.deepEqual(layout(), expected);
  await thread.press(page, "Next");
  await thread.becomes(page, /File 2 of 2/);
  assert.deepEqual([layout(), buttonsOf(page).at(-1)], [expected, "Back"]);
});
