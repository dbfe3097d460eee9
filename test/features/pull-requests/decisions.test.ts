import assert from "node:assert/strict";
import { test } from "node:test";
import { requesterLine } from "../../../src/features/pull-requests/edge/form.ts";
import { decide, turnOn } from "../../../src/features/pull-requests/edge/keep-green-decision.ts";
import { requestFor } from "../../../src/features/pull-requests/edge/news.ts";
import { renderPullRequestNews } from "../../../src/features/pull-requests/edge/render.ts";
import { isCiConfiguration } from "../../../src/features/pull-requests/worker/ci-files.ts";
import {
  branchNameFor,
  checkLine,
  chooseTemplate,
  closingLine,
  splitProposal,
  tidyBranchName,
} from "../../../src/features/pull-requests/worker/proposal-text.ts";

const trouble = { kind: "trouble" };
const idle = { kind: "idle", outcome: null };
const otherWork = { kind: "other-work", isPushWaiting: false };
const inspected = (result, hasOtherWork = false) => ({ kind: "inspected", result, hasOtherWork });
const failing = { kind: "broken", head: "a", failures: [{ name: "test", text: "no" }], base: null };
const [broken, fine, unpushed] = [failing, { kind: "fine" }, { kind: "unpushed-work", head: "a" }].map((each) =>
  inspected(each),
);
const ended = (kind, spent = 0) => ({ kind: "idle", outcome: { kind, cause: "", spent } });
const pushed = { kind: "push-ended", result: { kind: "pushed" } };
const attempt = (spent) => [trouble, idle, broken, ended("done", spent), pushed];

/** Returns what Keep it green does for these events, from when it is turned on. */
function play(events) {
  let state = turnOn("1", 7, { id: "2", name: "Ann" });
  const done = [];
  for (const event of events) {
    const { next, action } = state ? decide(state, event) : { next: null };
    state = next;
    if (action?.kind === "fix") done.push(`fix ${action.id} $${action.budget}`);
    else if (action) done.push([action.kind, action.why, action.ending?.why].filter(Boolean).join(" "));
  }
  return done.join(", ");
}

test("Keep it green fixes and pushes, within its limits, and pushes only its own fix", () => {
  const first = "inspect, fix green-1-1 $5";
  for (const [events, expected] of [
    [[idle, fine, idle, idle], "inspect"],
    [[idle, fine, trouble, trouble, idle, idle], "inspect, inspect"],
    [[...attempt(1), idle], `${first}, push`],
    [
      [...attempt(1), ...attempt(1), ...attempt(1), ...attempt(1)],
      `${first}, push, inspect, fix green-1-2 $4, push, inspect, fix green-1-3 $3, push, inspect, end attempts`,
    ],
    [[...attempt(5), ...attempt(0)], `${first}, push, inspect, end budget`],
    [[idle, broken, ended("stopped", 5.2)], `${first}, end budget`],
    [[idle, broken, ended("stopped", 1), ...attempt(0)], `${first}, end stopped`],
    [[idle, broken, ended("refused")], `${first}, end failed`],
    [[idle, broken, { kind: "end", ending: { why: "stopped" } }, ended("done")], `${first}, end stopped`],
    [
      [idle, broken, ended("done"), { kind: "push-ended", result: { kind: "held", why: "ci" } }],
      `${first}, push, end ci`,
    ],
    [[idle, inspected({ kind: "refused", why: "outsider" })], "inspect, end outsider"],
    // News that comes during an attempt is looked at after it.
    [[idle, broken, trouble, idle, ended("done"), idle, pushed, idle], `${first}, push, inspect`],
    // A repeated or late result does nothing.
    [[broken, pushed, idle, broken, broken, ended("done"), ended("done"), pushed, pushed], `${first}, push`],
    [[idle, unpushed, trouble, idle, unpushed], "inspect, skip unpushed-work, inspect"],
    [[idle, broken, otherWork, ended("done"), trouble, idle, unpushed], `${first}, skip other-work, inspect`],
    [[idle, broken, ended("done"), { ...otherWork, isPushWaiting: true }], `${first}, push, skip other-work`],
    [[idle, otherWork, broken, idle, broken], `inspect, ${first}`],
    [[idle, inspected(failing, true), idle, broken], `inspect, ${first}`],
    [[otherWork, ...attempt(0)], `${first}, push`],
  ])
    assert.equal(play(events), expected);
});

test("the CI's own configuration is told from other files", () => {
  const ci = [
    ".github/workflows/ci.yml",
    ".GitHub/actions/x/run.sh",
    ".github",
    "tools/lint/action.yaml",
    ".gitlab-ci.yml",
    ".circleci/config.yml",
    "Jenkinsfile",
    ".ci/run",
    "azure-pipelines-pr.yml",
    "codecov.yml",
  ];
  const others = ["src/ci.ts", "circle.ts", "docs/actions.yml", "test/github/a.ts", "package.json"];
  assert.deepEqual([...ci, ...others].filter(isCiConfiguration), ci);
});

test("a branch's name comes from the title and the issue, or from what a person typed", () => {
  for (const [title, issue, expected] of [
    ["Fix the token's expiry!", undefined, "fix-the-tokens-expiry"],
    ["fix(auth)!: Don't crash on `null`", 12, "12-dont-crash-on-null"],
    ["Réparer l'été", undefined, "reparer-lete"],
    ["Исправить вход", undefined, "исправить-вход"],
    ["🎉 ..", undefined, "changes"],
    ["word ".repeat(30), undefined, "word-".repeat(10).slice(0, -1)],
  ])
    assert.equal(branchNameFor(title, issue), expected);
  assert.deepEqual([" Fix the  bug ", "ann / fix", "refs/heads/x"].map(tidyBranchName), [
    "Fix-the-bug",
    "ann/fix",
    "x",
  ]);
});

test("the template is found where GitHub looks for it, in any letter case", () => {
  const preferred = [
    ".github/Pull_Request_Template.md",
    "PULL_REQUEST_TEMPLATE",
    "docs/pull_request_template.txt",
    ".github/PULL_REQUEST_TEMPLATE/default.md",
    ".github/PULL_REQUEST_TEMPLATE/bug.md",
  ];
  const others = ["src/pull_request_template.md", ".github/ISSUE_TEMPLATE/bug.md"];
  for (let index = 0; index <= preferred.length; index++)
    assert.equal(chooseTemplate([...others, ...preferred.slice(index).reverse()]), preferred[index]);
});

test("a pull request's text has its title, its issue once, the check as it was seen, and a name that stays text", () => {
  for (const first of ["Fix it", "# Fix it", "Title: Fix it", "**Title:** Fix it", "**Fix it**"])
    assert.deepEqual(splitProposal(`${first}\n\n## Why\n`), { title: "Fix it", description: "## Why" });
  assert.deepEqual(
    ["", "Fixes #12.", "Fixes #123", "<!-- Closes #12 -->"].map((text) => closingLine(text, "#12", 12)),
    ["Closes #12", "", "Closes #12", "Closes #12"],
  );
  const line = (kind, hasOtherFiles = false) => checkLine({ kind, command: "npm test" }, "0123456789", hasOtherFiles);
  assert.equal(line("passed"), "✓ `npm test` passed on the files of 0123456.");
  assert.match(line("failed"), /^✕ .* failed/);
  for (const unknown of [line("outdated"), line("unchecked"), line("passed", true)])
    assert.match(unknown, /has not been run/);
  assert.equal(line("none"), "");
  assert.deepEqual(["Zoë B", "@team `fixes` #1"].map(requesterLine), [
    "Requested by Zoë B in Discord.",
    "Requested by `@team 'fixes' #1` in Discord.",
  ]);
});

test("the longest review and log fit one post, and pi is told of comments that are left out", () => {
  const long = "*_".repeat(2_000);
  const comments = Array.from({ length: 30 }, () => ({ place: long.slice(0, 300), text: long }));
  const url = `https://github.com/${"a".repeat(200)}`;
  const news = {
    title: long.slice(0, 300),
    text: long,
    comments,
    commentCount: 41,
    url,
    number: 1,
    head: "a",
    hasWorktree: true,
  };
  for (const topic of ["comment", "approved", "check-failed"])
    assert.ok(renderPullRequestNews("1", { ...news, topic }, false).content.length <= 1_950, topic);
  assert.match(requestFor({ ...news, topic: "comment" }).text, /11 more than are quoted/);
});
