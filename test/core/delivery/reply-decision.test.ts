import assert from "node:assert/strict";
import { test } from "node:test";
import { decisionFor } from "../../../src/edge/conversation/reply-answers.ts";
import { threadHooks } from "../../support/edge-features.ts";

const select = (...details) => ({ kind: "select", options: details.map((text) => text.slice(0, 100)), details });
const COLOURS = select("Red", "Dark red", "Light blue (default)");
const LONG = `Wipe ${"it all ".repeat(20)}for good`;

for (const [question, reply, expected] of [
  [{ kind: "input" }, "Yes.", "write Yes."],
  [{ kind: "confirm" }, "Yes, please!", "yes"],
  [{ kind: "confirm" }, "N", "no"],
  [{ kind: "confirm" }, "yes, but not the tests", null],
  [{ kind: "cap" }, "go on", "more"],
  [{ kind: "cap" }, "stop", "halt"],
  [{ kind: "approval" }, "ok", "once"],
  [{ kind: "approval" }, "no", "deny"],
  [{ kind: "host" }, "No, use the mirror", "deny No, use the mirror"],
  [{ kind: "trust" }, "yes", null],
  [{ kind: "sandbox-failed" }, "Try again", "retry"],
  [{ kind: "sandbox-failed" }, "go ahead", null],
  [{ kind: "access" }, "use the copy in vendor", "deny use the copy in vendor"],
  [{ kind: "push" }, "Push it", "yes"],
  [{ kind: "push" }, "yes, after the tests", null],
  [{ kind: "feature", name: "protected-merge", data: { base: "main", files: [], fileCount: 0 } }, "cancel", "no"],
  [COLOURS, "red", "pick 0"],
  [COLOURS, "blue.", "pick 2"],
  [COLOURS, "2", "pick 1"],
  [COLOURS, "option 3", "pick 2"],
  [COLOURS, "4", null],
  [COLOURS, "0", null],
  [COLOURS, "?", null],
  [COLOURS, "not red", null],
  [select("Dark red", "Light red"), "red", null],
  [select("4", "2", "1"), "1", "pick 2"],
  [select("Keep", LONG), "wipe", null],
  [select("Keep", LONG), "(2)", "pick 1"],
]) {
  test(`"${reply}" to a question of the kind ${question.name ?? question.kind} is ${expected ?? "no answer"}`, () => {
    const decision = decisionFor(question, reply, threadHooks);
    assert.equal(decision && `${decision.button} ${decision.text}`.trim(), expected);
  });
}
