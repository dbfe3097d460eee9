// What the page makes of typed and pasted text: mentions and command lines.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { commandDefinitions } from "../../src/edge/cli.ts";
import { commandsForm, parseForm } from "../../src/playground/discord/forms.ts";
import { replaceMentions } from "../../src/playground/page-user.ts";
import { parseDraft, withFieldText } from "../../src/playground/page/composer/command-draft.ts";
import { commandViews } from "../../src/playground/view-builders.ts";

const ROOT = join(import.meta.dirname, "..", "..");
const commands = commandViews(parseForm(commandsForm, commandDefinitions));

test("@pi is a mention only by itself, and outside code", () => {
  for (const text of ["@pi fix it", "@Pi, fix it", "ask @pi.", "(@pi)", "**@pi** now", "`a` @pi `b`", "it`s\n@pi"])
    assert.equal(replaceMentions(text, "!"), text.replace(/@pi/i, "!"));
  const inCode = ["`@pi`", "`npm i @pi/sdk`", "`` a ` @pi ``", "```js\n// @pi\n```", "\\@pi"];
  const inNames = ["@pi/sdk", "@pi-tiller", "@pi.dev", "me@pi", "https://host/@pi", "@pipe", "@piña", "@pi_2"];
  for (const text of [...inCode, ...inNames]) assert.equal(replaceMentions(`@pi use ${text}`, "!"), `! use ${text}`);
});

for (const [line, values] of [
  ["/schedule add when: every day at 09:00  prompt: Triage", { when: "every day at 09:00", prompt: "Triage" }],
  ["/schedule add prompt:Triage when:in 5s", { when: "in 5s", prompt: "Triage" }],
  ["/schedule add in 5s\nprompt: Triage\n", { when: "in 5s", prompt: "Triage" }],
  ["  /pi fix it worktree:False base: main", { prompt: "fix it", worktree: "False", base: "main" }],
  ["/pi worktree:False", { prompt: "", worktree: "False" }],
  ["/pi prompt: note: the prompt: stays", { prompt: "note: the prompt: stays" }],
  ['/pi set `a model: x` and "the base: y"', { prompt: 'set `a model: x` and "the base: y"' }],
  ["/pi it's broken base: main, isn't it", { prompt: "it's broken", base: "main, isn't it" }],
  ["/sh command: ls ~/.ssh; git fetch", { command: "ls ~/.ssh; git fetch" }],
  ["/project clone https://host/a name: b", { url: "https://host/a", name: "b" }],
  ["/fork [prompt:] [from:]", { prompt: "", from: "" }],
  ["/fork from:", { from: "" }],
  ["/diff\n", {}],
  ["/stop the server", undefined],
  ["/pink x", undefined],
])
  test(`the line ${JSON.stringify(line)} fills the right fields`, () => {
    assert.deepEqual(parseDraft(line, commands)?.values, values);
  });

test("in each command line of the manual, every option gets a field of its own", () => {
  const lines = globSync(join(ROOT, "{README.md,docs/**/*.md}")).flatMap(
    (file) => readFileSync(file, "utf8").match(/(?<=^|`)\/[a-z]+ [^`|\n]*:[^`|\n]*/gm) ?? [],
  );
  assert.ok(lines.length > 10);
  for (const line of lines) {
    const { command, values } = parseDraft(line, commands) ?? assert.fail(line);
    for (const { name } of command.options.filter((option) => line.includes(`${option.name}:`))) {
      assert.ok(name in values, line);
      assert.ok(!Object.values(values).join().includes(`${name}:`), line);
    }
  }
});

test("a line that is typed key by key moves from field to field, and prose with a colon does not", () => {
  const type = (start, keys) =>
    keys
      .split("")
      .reduce(
        (draft, key) => withFieldText(draft, draft.focus, draft.values[draft.focus] + key),
        parseDraft(start, commands),
      ).values;
  assert.deepEqual(type("/schedule add ", "when:in 5s  prompt:Triage"), { when: "in 5s", prompt: "Triage" });
  assert.deepEqual(type("/pi ", "check the data model: users"), { prompt: "check the data model: users" });
});
