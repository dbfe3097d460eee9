import assert from "node:assert/strict";
import { test } from "node:test";
import { sortRules } from "../../src/worker/sandbox/rules.ts";
import { launchInSeatbelt } from "../../src/worker/sandbox/seatbelt.ts";

test("the Seatbelt profile has the rules for each kind of path", () => {
  const rules = sortRules([
    { path: "/Users/a/app", access: "writable" },
    { path: "/Users/a/app/.pi", access: "protected" },
    { path: "/Users/a/.ssh", access: "secret" },
  ]);
  const profile = launchInSeatbelt({ rules, temporary: "/Users/a/tmp" }, ["node"]).args[1];
  assert.match(profile, /\(deny default/);
  assert.match(profile, /\(deny file-read\*[^)]*\/Users\/a\/\.ssh/);
  assert.match(profile, /\(allow file-write\*[^;]*?\/Users\/a\/app\\?"/);
  assert.match(profile, /\(deny file-write\*[^;]*?\/Users\/a\/app\/\.pi/);
});
