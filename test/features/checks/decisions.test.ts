import assert from "node:assert/strict";
import { test } from "node:test";
import { decideNextStep } from "../../../src/features/checks/edge/decision.ts";
import { impliedCheck } from "../../../src/features/checks/worker/implied.ts";

test("what follows a check's result", () => {
  const failed = (obstacle = null) => ({ kind: "failed", obstacle });
  for (const [result, situation, expected] of [
    [{ kind: "passed" }, {}, "none"],
    [{ kind: "unstable" }, {}, "none"],
    [{ kind: "interrupted" }, {}, "postpone"],
    [failed(), {}, "fix"],
    [failed(), { fixes: 2 }, "fix"],
    [failed(), { fixes: 3 }, "limit"],
    [failed(), { hasNewWork: true }, "postpone"],
    [failed(), { wasStopped: true }, "stopped"],
    [failed("spend-cap"), {}, "spend-cap"],
    [failed("same-files"), {}, "fix"],
    [failed("same-files"), { fixes: 1 }, "same-files"],
  ]) {
    const step = decideNextStep(result, { fixes: 0, hasNewWork: false, wasStopped: false, ...situation });
    assert.equal(step.obstacle ?? step.kind, expected, JSON.stringify([result, situation]));
  }
});

test("the test command that a project's files imply", () => {
  const manifest = (script) => JSON.stringify({ scripts: { test: script } });
  for (const [files, expected] of [
    [{}, null],
    [{ "package.json": manifest("node --test") }, "npm test"],
    [{ "package.json": `\uFEFF${manifest("vitest")}\r\n`, "pnpm-lock.yaml": "" }, "pnpm test"],
    [{ "package.json": manifest("jest"), "bun.lock": "" }, "bun run test"],
    [{ "package.json": manifest('echo "Error: no test specified" && exit 1') }, null],
    [{ "package.json": "{", "go.mod": "" }, "go test ./..."],
    [{ Makefile: "build:\n\tcc a.c\ntest: build\n", "Cargo.toml": "" }, "make test"],
    [{ Makefile: "test := 1\n", "Cargo.toml": "" }, "cargo test"],
    [{ "pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": "" }, "uv run pytest"],
    [{ "requirements.txt": "flask\npytest==8.0\n" }, "python3 -m pytest"],
    [{ "requirements.txt": "flask\n" }, null],
  ])
    assert.equal(impliedCheck({ names: Object.keys(files), read: (name) => files[name] ?? "" }), expected);
});
