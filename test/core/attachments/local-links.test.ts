// Links to files of the machine, in pi's answers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { resolveLocalLinks } from "../../../src/worker/session/local-links.ts";

test("a link to a local file becomes its path, and code and web links are left alone", () => {
  for (const [written, shown, images = []] of [
    ["[cart.ts](/app/src/cart.ts:12)", "`src/cart.ts:12`"],
    ["[the total](src/cart.ts#L3-L9)", "the total (`src/cart.ts:3-9`)"],
    ["[`a b.md`](<file:///app/a b.md>)", "`a b.md`"],
    ["![chart](plot.png)", "chart (`plot.png`)", ["/app/plot.png"]],
    ["![](../other/secret.png)", "`/other/secret.png`"],
    ["[docs](https://example.com/a.md) `[x](a.ts)` handlers[name](event)"],
    ["![](caf%C3%A9.png)", "`café.png`", ["/app/café.png"]],
    ["~~~\n[x](a.ts)\n~~~ handlers[0](event.target)"],
    ["```\n![chart](plot.png)\n```"],
  ])
    assert.deepEqual(resolveLocalLinks(written, "/app"), { text: shown ?? written, images });
});
