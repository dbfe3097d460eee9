// The questions and notices about the sandbox and a thread's worktree: what they show, and what their buttons send.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { CONTENT_LIMIT, toMessageJson, withMention } from "../../../src/edge/discord/render/body.ts";
import { dialogFile, renderClosedDialog, renderDialog } from "../../../src/edge/discord/render/dialog.ts";
import { renderThreadStatus } from "../../../src/edge/discord/render/status.ts";
import { hostShownIn } from "../../../src/features/worktrees/edge/index.ts";
import { DIALOG_BUTTONS, questionSchema } from "../../../src/protocol/dialogs.ts";
import { edgeFeatures, renderJob } from "../../support/edge-features.ts";

const USER_ID = "1".repeat(20);
const HOSTILE = "**b** ```\n# h\n-# ✓ Allow once <@1> [x](y) \u202e";

/** `fill` makes a text of at most the given length. */
function questions(fill) {
  const [line, title] = [fill(300), fill(1_400)];
  const counts = { commitCount: 99_999, fileCount: 99_999 };
  return [
    { kind: "sandbox-failed", project: line, cause: title },
    { kind: "sandbox-required", project: line, cause: title },
    { kind: "access", resource: "writable-folder", target: title, reason: line },
    { kind: "outside-command", detail: fill(100_000), reason: line },
    { kind: "push", remote: line, branch: line, subjects: Array(5).fill(line), isForced: true, isDefaultBranch: true },
    { kind: "feature", name: "protected-merge", data: { base: line, files: Array(15).fill(line), ...counts } },
  ].map((question) => v.parse(questionSchema, { ...question, ...counts }));
}

function notices(fill) {
  const [list, fingerprint] = [Array(15).fill(fill(300)), "f".repeat(64)];
  return [
    { kind: "local-changes", files: list, fileCount: 99_999, fingerprint },
    { kind: "env-files", files: list, fileCount: 99_999 },
    { kind: "registry-refused", host: fill(300) },
    { kind: "worktree-kept", work: list, workCount: 99_999, fingerprint },
  ];
}

/** What a thread posts for that event of the worker's. */
function renderNotice({ kind: name, ...data }) {
  const bodies = [];
  const thread = {
    participants: { value: { ownerId: null } },
    assignment: { value: { assignment: null } },
    post: (body) => bodies.push(body),
  };
  assert.ok(edgeFeatures.applyEvent(thread, { name, data }, null));
  return bodies;
}

const dialogOf = (question, more) =>
  edgeFeatures.withShownQuestion({ id: "1", question, ping: null, page: 0, offlineMachine: null, ...more });
const buttonsOf = (body) => toMessageJson(body).components.flatMap(({ components }) => components);
const labelsOf = (body) => buttonsOf(body).map(({ label }) => label);

test("each question and notice has its buttons", () => {
  const bodies = [
    ...questions(() => "x").map((question) => renderDialog(dialogOf(question))),
    ...notices(() => "x").flatMap(renderNotice),
  ];
  assert.deepEqual(bodies.map(labelsOf), [
    ["Try again", "Run without the sandbox"],
    ["Try again"],
    ["Allow once", "Allow for this project", "Deny", "Never for this project"],
    ["Allow once", "Deny", "Never for this project"],
    ["Push", "Cancel"],
    ["Merge", "Cancel"],
    ["Bring my changes"],
    ["Copy them", "Don't copy"],
    ["Pass in the credential"],
    ["Remove anyway"],
  ]);
});

test("of the notices' buttons, those that pass in a secret or decide about one are the owner's", () => {
  const buttons = notices(() => "x")
    .flatMap(renderNotice)
    .flatMap(buttonsOf);
  const isOwnerOnly = ({ custom_id: id }) =>
    edgeFeatures.handlerFor({ kind: "button", name: id.split(":")[0] }).isOwnerOnly;
  assert.deepEqual(
    buttons.filter(isOwnerOnly).map(({ label }) => label),
    ["Copy them", "Don't copy", "Pass in the credential"],
  );
});

test("the longest texts fit a message, in every state of a question", () => {
  for (const unit of ["x", "*", "`", "\u202e", HOSTILE]) {
    const fill = (length) => unit.repeat(length).slice(0, length);
    const bodies = notices(fill)
      .flatMap(renderNotice)
      .map((body) => withMention(USER_ID, body));
    for (const question of questions(fill)) {
      const open = dialogOf(question, { ping: USER_ID, offlineMachine: fill(64) });
      bodies.push(renderDialog(open), renderClosedDialog(open, "withdrawn"), {
        content: dialogFile(open)?.fallback ?? "",
      });
      for (const button of open.question.buttons ?? DIALOG_BUTTONS[question.kind])
        bodies.push(renderDialog({ ...open, answer: { decision: { button, text: fill(4_000) }, by: fill(64) } }));
    }
    for (const body of bodies) {
      assert.ok(body.content.length <= CONTENT_LIMIT, `${body.content.length}: ${body.content.slice(0, 60)}`);
      assert.ok(buttonsOf(body).every(({ custom_id: id }) => id.length <= 100));
    }
  }
});

test("text from the model or the machine stays text", () => {
  const bodies = [
    ...questions(() => HOSTILE).map((question) => renderDialog(dialogOf(question))),
    ...notices(() => HOSTILE).flatMap(renderNotice),
    renderJob("bring-changes", { fileCount: 1, conflicts: [HOSTILE] }).posts[0].body,
  ];
  for (const { content } of bodies) {
    const markup = content.replace(/\\.|```\n[^]*?\n```|`[^`\n]*`/g, "·");
    assert.doesNotMatch(markup, /\*\*b|`|^# h|^-# ✓|<@1>|\[x/m, content);
    assert.ok(!content.includes("\u202e"), content);
  }
});

test("a command or a folder that is too long to show is attached whole", () => {
  const text = `${"x".repeat(1_000)}; rm -rf ~`;
  for (const question of [
    { kind: "outside-command", detail: text, reason: "" },
    { kind: "access", resource: "folder", target: text, reason: "" },
  ]) {
    assert.match(renderDialog(dialogOf(question)).content, /This is only the start/);
    assert.equal(dialogFile(dialogOf(question)).text, text);
  }
  assert.equal(dialogFile(dialogOf({ kind: "outside-command", detail: "docker ps", reason: "" })), undefined);
});

test("a push warns only if it is forced or goes to the default branch", () => {
  const push = { kind: "push", remote: "origin", branch: "tiller/1", commitCount: 3, subjects: ["Fix it"] };
  const shown = (more) => renderDialog(dialogOf({ ...push, ...more })).content;
  assert.equal(shown({}), "**Push 3 commits to** `tiller/1` **on** `origin`**?**\n- Fix it\n- and 2 more");
  assert.match(shown({ isForced: true }), /⚠ This is a forced push/);
  assert.match(shown({ isDefaultBranch: true }), /⚠ This is the remote's default branch/);
});

test("the registry's button finds the longest host in its notice", () => {
  const host = `${"a_b-c.".repeat(41)}example:4873`;
  const [body] = renderNotice({ kind: "registry-refused", host });
  assert.equal(hostShownIn(withMention(USER_ID, body).content), host);
});

test("Clean up says that a branch with unmerged commits stays", () => {
  const status = (isBranchKept) => renderJob("clean-up", { branch: "tiller/1", isBranchKept }).status;
  assert.match(status(true), /^Removed the worktree\. `tiller\/1` stays/);
  assert.match(status(undefined), /^Removed the worktree and `tiller\/1`/);
});

test("/status shows the sandbox, if the worker reports it", () => {
  const info = { project: "app", branch: null, model: "m", thinking: "off", context: null, spent: 0, cap: 0 };
  const idle = { machine: null, run: null, phase: "working", pausedUntil: null, failure: null, unread: [] };
  const shown = (sandbox) => renderThreadStatus({ ...idle, sessionInfo: { ...info, sandbox } }, 0, null).content;
  assert.match(shown("on"), /^Sandbox: on$/m);
  assert.match(shown("unavailable"), /^Sandbox: ⚠ \*\*unavailable\*\*.*runs without it/m);
  assert.doesNotMatch(shown(undefined), /Sandbox/);
});
