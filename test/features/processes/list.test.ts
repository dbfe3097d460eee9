import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { toMessageJson } from "../../../src/edge/discord/render/body.ts";
import { renderProcesses } from "../../../src/features/processes/edge.ts";
import { replyForm } from "../../../src/playground/discord/forms.ts";

test("any list of processes fits a message, and no process's text leaves its code span or block", () => {
  for (const filler of ["x", "`", "```\n", "😀", "@everyone\r\n", "\u0007"]) {
    for (let count = 1; count <= 10; count++) {
      const processes = Array.from({ length: count }, (_, index) => ({
        id: String(index).repeat(64),
        command: "".padEnd(300, filler),
        ageMs: 400 * 24 * 3_600_000,
        ports: Array(10).fill(65_535),
        output: `${"".padEnd(990, filler)}\nthe end`,
      }));
      const json = toMessageJson(renderProcesses({ processes, total: 1_000 }, "✓ The process has ended."));
      v.parse(replyForm, json);
      assert.ok(json.content.length <= 2_000 && json.content.isWellFormed());
      assert.equal(json.content.split("```").length, 2 * count + 1);
      assert.equal(json.content.split("the end\n```").length, count + 1);
      assert.match(json.content, new RegExp(`1000 background processes\\*\\*, the oldest ${count} shown`));
      assert.equal(json.components.flatMap(({ components }) => components).length, count + 1);
    }
  }
});
