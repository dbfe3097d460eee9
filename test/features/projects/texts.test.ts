// What people type about projects: a name before a task, variables in a form, and references in a value.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findNamedProjects } from "../../../src/edge/hub/channel-projects.ts";
import { parseTypedVariables } from "../../../src/features/projects/worker/typed-variables.ts";
import { findVariableProblem } from "../../../src/host/project-env.ts";
import { resolveVariables } from "../../../src/worker/secrets/command-variables.ts";

test("a mention names a project only by its whole name, at the start, before a colon", () => {
  const machines = [
    { id: "1", name: "laptop", projects: ["api", "notes", "fixtures", "My Site", "std", "https", "10"] },
    { id: "2", name: "desktop", projects: ["api"] },
  ];
  const named = (text) => findNamedProjects(text, machines).map(({ machineId, project }) => `${project}@${machineId}`);
  for (const text of ["api: fix it", "Api:fix it", "api : fix it", "**api**: fix it", "`api`:\nfix it", "api：直して"])
    assert.deepEqual(named(text), ["api@1", "api@2"], text);
  assert.deepEqual(named("api@desktop: fix it"), ["api@2"]);
  assert.deepEqual(named("my site: fix it"), ["My Site@1"]);
  const others = ["note: be brief", "fix: the bug", "fix(api): the bug", "the api: fix it", "api fix it", "hi\napi: x"];
  for (const text of [...others, "std::vector leaks", "https://example.com is down", "10:30 is the time"])
    assert.deepEqual(named(text), [], text);
});

test("variables are read as they are pasted from an env file, a shell or a phone", () => {
  const cases = {
    "A=1\r\n\r\n# a comment\r\nexport B = two words \r\n": { A: "1", B: "two words" },
    "```env\nURL=postgres://u:p#x@h/db?a=b # the database\n```": { URL: "postgres://u:p#x@h/db?a=b" },
    'KEY="line 1\nline \\"2\\"\\nline 3" # a key\nEMPTY=': { KEY: 'line 1\nline "2"\nline 3', EMPTY: "" },
    "A=“curly”\nB=‘one’": { A: "curly", B: "one" },
    "A=$OTHER\nB='$OTHER'\nC=it's": { A: "$OTHER", B: "$$OTHER", C: "it's" },
    "TOKEN=YWJjZA==": { TOKEN: "YWJjZA==" },
    " \n": {},
  };
  for (const [typed, expected] of Object.entries(cases)) assert.deepEqual(parseTypedVariables(typed), expected, typed);
  for (const line of ["hunter2", "YWJjZGVm1234==", "A: hunter2", 'A="hunter2', "2A=hunter2", "MY-KEY=hunter2"])
    assert.throws(
      () => parseTypedVariables(`OK=1\n${line}`),
      ({ message }) => message.startsWith("Line 2 is not a variable") && !/hunter2|YWJj/.test(message),
      line,
    );
});

test("a value takes the worker's variables where it names them, and a dollar sign in a password stays", () => {
  const worker = { PASS: "s3", HOME: "/home/me", PATH: "/bin" };
  const cases = {
    $PASS: "s3",
    "a${PASS}b": "as3b",
    "$HOME/bin:$PATH": "/home/me/bin:/bin",
    "postgres://app:$PASS@db/app": "postgres://app:s3@db/app",
    pa$$word$PASS: "pa$$word$PASS",
    $2b$10$abc: "$2b$10$abc",
    "$$PASS $${PASS}": "$PASS ${PASS}",
  };
  for (const [written, value] of Object.entries(cases))
    assert.deepEqual(resolveVariables({ X: written }, worker), { variables: { X: value }, problems: [] });

  const { variables, problems } = resolveVariables(
    { A: "$NPM_TOKEN", B: "$ecretWord", C: "$toString", D: "1" },
    worker,
  );
  assert.deepEqual(variables, { D: "1" });
  assert.match(problems[0], /^A is not set, .* \$NPM_TOKEN, which the worker does not have\. Give it a value/);
  assert.doesNotMatch(problems[1], /ecretWord/);
});

test("env can neither pass on tiller's credentials, nor set what tiller relies on", () => {
  assert.equal(findVariableProblem("DISCORD_BOT_TOKEN", "the project's own bot"), null);
  for (const value of ["$DISCORD_BOT_TOKEN", "x${TILLER_JOIN_CODE}", "$TILLER_TRANSCRIBE_KEY"])
    assert.match(findVariableProblem("X", value), /tiller's own credential/);
  for (const name of ["TILLER_FAMILY", "GIT_DIR", "GIT_CONFIG_COUNT"])
    assert.match(findVariableProblem(name, "1"), /reserved/);
  assert.match(findVariableProblem("A B", "1"), /letters, digits and underscores/);
});
