import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { needsFix } from "../../../src/features/pull-requests/edge/news.ts";
import * as schemas from "../../../src/features/github/worker/activity.ts";
import { explainFailure, nullIfDenied } from "../../../src/features/github/worker/gh.ts";
import { decideNews, isEarlyPass } from "../../../src/features/github/worker/news-decision.ts";
import { endOfFailedStep } from "../../../src/features/github/worker/news.ts";
import { assessMerge, findMergeObstacle } from "../../../src/features/pull-requests/worker/pull-requests.ts";
import {
  linkInPushOutput,
  parsePullRequestUrl,
  parseRemoteUrl,
} from "../../../src/features/github/worker/repository.ts";

const APP = { host: "github.com", owner: "acme", name: "app" };

test("a remote's URL names its host, owner and repository", () => {
  for (const [url, expected] of [
    ["https://github.com/acme/app", APP],
    ["https://github.com/acme/app.git/", APP],
    ["https://ann:p@ss@GitHub.com:443/acme/app.git\n", APP],
    ["https://www.github.com/acme/app/", APP],
    ["git@github.com:acme/app.git", APP],
    ["github.com:/acme/app", APP],
    ["ssh://git@ssh.github.com:443/acme/app.git", APP],
    ["git://github.com/acme/app.js.git", { ...APP, name: "app.js" }],
    ["git@gitlab.example:acme/web/app.git", { host: "gitlab.example", owner: "acme/web", name: "app" }],
    ["https://github.com@other.example/acme/app", { ...APP, host: "other.example" }],
    ["https://github.com/acme", undefined],
    ["https://github.com/../user", undefined],
    ["https://github.com/acme/app?x=1", undefined],
    ["/srv/git/acme/app.git", undefined],
    ["./a:b/c", undefined],
    ["file:///srv/acme/app.git", undefined],
    ["C:/acme/app", undefined],
    ["", undefined],
  ])
    assert.deepEqual(parseRemoteUrl(url), expected, url);
});

test("a pull request's URL names its repository and number", () => {
  assert.deepEqual(parsePullRequestUrl("https://github.com/acme/app/pull/12/files"), { repository: APP, number: 12 });
  for (const url of ["https://github.com/acme/app/issues/12", "https://github.com/acme/app/pull/1x", "--help"])
    assert.throws(() => parsePullRequestUrl(url), /must look like/, url);
});

test("the link to a pull request is found among what a forge prints during a push", () => {
  for (const link of [
    "https://github.com/acme/app/pull/new/fix",
    "https://gitlab.example/acme/app/-/merge_requests/new?merge_request%5Bsource_branch%5D=fix",
    "https://gitlab.example/acme/app/-/merge_requests/7",
    "http://gitea.example:3000/acme/app/compare/main...fix",
    "https://gitea.example/acme/app/pulls/new/fix",
    "https://bitbucket.org/acme/app/pull-requests/new?source=fix&t=1",
    "https://stash.example/projects/A/repos/app/pull-requests?create&sourceBranch=refs/heads/fix",
  ]) {
    const output = `remote: See https://github.com/acme/app/security/dependabot\nremote:   ${link}\x1b[K   \r\nTo origin`;
    assert.equal(linkInPushOutput(output), link);
  }
  assert.equal(linkInPushOutput("remote: https://ann:pw@git.example/a/b/pulls/1"), "https://git.example/a/b/pulls/1");
  assert.equal(linkInPushOutput("To https://git.example/pulls/app.git\nremote: Done"), undefined);
});

test("a failure of gh is explained, without credentials", () => {
  for (const [stderr, stdout, expected] of [
    ["gh: Bad credentials (HTTP 401)", "", /does not accept gh's login\. Run `gh auth login/],
    ["gh: HTTP 403", '{"message":"API rate limit exceeded for user ID 1."}', /rate limit of github\.com/],
    ["gh: Not Found (HTTP 404)", '{"message":"Not Found"}', /said: Not Found\. .* access to acme\/app\.$/],
    ["gh: HTTP 422", '{"message":"Validation Failed","errors":["Too long."]}', /^github\.com said: Too long\.$/],
    ["gh: HTTP 502", "<html>", /said: HTTP 502\. Try again later\.$/],
    ['Get "http://a:pw@proxy/x?sig=1": ghp_abc123', "", /^gh said: Get "http:\/\/proxy\/x": \[token\]\. /],
  ])
    assert.match(explainFailure({ ending: "failed", stdout, stderr }, APP).message, expected);
});

test("a merge is refused unless GitHub would let any collaborator make it", () => {
  const pull = { state: "open", merged: false, draft: false, mergeable_state: "clean", head: { sha: "a" } };
  for (const state of ["clean", "unstable", "unknown", "has_hooks"])
    assert.equal(findMergeObstacle({ ...pull, mergeable_state: state }, "a"), undefined);
  for (const [change, expected] of [
    [{ mergeable_state: "blocked" }, /rules block/],
    [{ mergeable_state: "behind" }, /behind its base/],
    [{ mergeable_state: "dirty" }, /conflicts/],
    [{ draft: true }, /draft/],
    [{ head: { sha: "b" } }, /new commits/],
    [{ state: "closed" }, /closed/],
    [{ state: "closed", merged: true }, /merged already/],
  ])
    assert.match(findMergeObstacle({ ...pull, ...change }, "a"), expected);
});

test("a job's log is cut down to the step that failed", () => {
  const log = (...lines) => `\uFEFF${lines.map((line) => `2025-01-02T03:04:05.1234567Z ${line}\r\n`).join("")}`;
  const install = ["##[group]Run npm ci", "##[endgroup]", "added 1 package"];
  const failure = ["##[group]Run npm test", "##[endgroup]", "  \x1b[31mnot ok\x1b[0m", "##[error]Exit code 1."];
  assert.equal(
    endOfFailedStep(log(...install, ...failure, "Post job cleanup.")),
    "Run npm test\n  not ok\nExit code 1.",
  );
  assert.equal(endOfFailedStep(log("no", "marker")), "no\nmarker");
  assert.equal(endOfFailedStep(""), "");

  const lines = endOfFailedStep(log(...Array.from({ length: 1000 }, (_, index) => `line ${index}`)));
  assert.match(lines, /^line \d+\n[^]*line 999$/);
  assert.ok(lines.length > 2_900 && lines.length <= 3_000);
  assert.match(endOfFailedStep(log("whole-word ".repeat(1000))), /^(whole-word ?){250,273}$/);
});

const at = (second) => `2025-01-01T00:00:0${second}Z`;
const pull = (fields) =>
  v.parse(schemas.pullSchema, {
    html_url: "url",
    state: "open",
    merged: false,
    head: { sha: "a" },
    comments: 0,
    review_comments: 0,
    ...fields,
  });
const check = (conclusion, fields) =>
  v.parse(schemas.checkRunSchema, {
    id: 1,
    name: "test",
    conclusion,
    completed_at: conclusion && at(1),
    output: { title: null, summary: null },
    check_suite: { id: 5 },
    ...fields,
  });
const status = (state) =>
  v.parse(schemas.statusSchema, { id: 1, context: "deploy", state, description: "No quota", updated_at: at(2) });
/** A finished run of workflow 1, whose check suite has the same ID. */
const run = (id, fields) =>
  v.parse(schemas.workflowRunSchema, {
    id,
    check_suite_id: id,
    workflow_id: 1,
    name: "CI",
    status: "completed",
    conclusion: "success",
    ...fields,
  });
const authored = { user: { login: "ann" }, author_association: "MEMBER", body: "Hm", html_url: "url" };
const review = (id, state, fields) =>
  v.parse(schemas.reviewSchema, { ...authored, id, state, submitted_at: at(id), ...fields });
const lineComment = (id, fields) =>
  v.parse(schemas.lineCommentSchema, { ...authored, id, path: "a.ts", created_at: at(0), ...fields });

function news(activity, seen = []) {
  const empty = {
    pull: pull(),
    checkRuns: [],
    statuses: [],
    workflowRuns: [],
    hidden: [],
    comments: [],
    reviews: [],
    lineComments: [],
  };
  return decideNews({ ...empty, ...activity }, new Set(seen)).map(({ item }) => item);
}

const headlines = (activity) => news(activity).map(({ kind, title }) => `${kind}: ${title}`);

test("checks are news when one has failed or all have passed", () => {
  const running = (suite) => [run(suite, { status: "in_progress", conclusion: null })];
  for (const [activity, expected] of [
    [{}, []],
    [{ checkRuns: [check("skipped")] }, []],
    [{ checkRuns: [check("success"), check(null)] }, []],
    [{ checkRuns: [check("success"), check("cancelled", { name: "lint" })] }, ["check-cancelled: lint"]],
    [{ checkRuns: [check("cancelled"), check("stale", { name: "lint" })] }, ["check-cancelled: test, lint"]],
    [{ checkRuns: [check("failure"), check("cancelled", { name: "lint" })] }, ["check-failed: test"]],
    [
      { checkRuns: [check("success")], workflowRuns: [run(6, { conclusion: "startup_failure" })] },
      ["check-failed: CI"],
    ],
    [{ checkRuns: [check("success")], statuses: [status("pending")] }, []],
    [{ checkRuns: [check("success")], workflowRuns: running(6) }, []],
    [
      { checkRuns: [check("success"), check("skipped")], statuses: [status("success")] },
      ["checks-passed: 2 checks passed"],
    ],
    [{ checkRuns: [check("failure")], workflowRuns: running(5) }, []],
    [{ checkRuns: [check("failure")], workflowRuns: running(6) }, ["check-failed: test"]],
    [{ checkRuns: [check("timed_out")], statuses: [status("error")] }, ["check-failed: test", "check-failed: deploy"]],
  ])
    assert.deepEqual(headlines(activity), expected, JSON.stringify(activity));
});

test("a check counts with its latest result in each workflow", () => {
  const again = (conclusion, fields) => check(conclusion, { id: 2, check_suite: { id: 6 }, ...fields });
  const [passed, failed] = [["checks-passed: 1 check passed"], ["check-failed: test"]];
  for (const [checkRuns, workflowRuns, expected] of [
    [[check("failure"), again("success")], [run(5), run(6)], passed],
    [[again("success"), check("cancelled")], [run(6), run(5)], passed],
    [[check("cancelled", { name: "test (matrix)" }), again("success")], [run(5), run(6)], passed],
    [[check("success"), again("failure")], [run(5), run(6)], failed],
    [[check("failure"), again(null)], [run(5), run(6, { status: "queued" })], []],
    [[check("failure"), again("success")], [run(5), run(6, { workflow_id: 2 })], failed],
    [[check("failure"), again("success")], [run(5), run(6, { event: "push" })], failed],
    [[check("failure"), again("success", { app: { slug: "other" } })], [], failed],
    [[check("failure"), again("success", { started_at: at(2) })], [], passed],
    [[check("failure"), again("success", { started_at: at(0) })], [], failed],
  ])
    assert.deepEqual(headlines({ checkRuns, workflowRuns }), expected, JSON.stringify([checkRuns, workflowRuns]));
});

test("checks have not passed while GitHub knows of one that the token cannot read", () => {
  const kinds = (state) =>
    news({ pull: pull({ mergeable_state: state }), workflowRuns: [run(5)], hidden: ["checks"] }).map(
      ({ kind }) => kind,
    );
  assert.deepEqual([kinds("unstable"), kinds("clean")], [["warning"], ["warning", "checks-passed"]]);
});

test("the wait for a slow service ends five minutes after the last check", () => {
  const finding = { item: { kind: "checks-passed" }, time: at(0) };
  const isEarly = (minutes) => isEarlyPass(finding, Date.parse(at(0)) + minutes * 60_000);
  assert.deepEqual([isEarly(4), isEarly(5)], [true, false]);
});

test("a rate limit is not taken for a missing permission", async () => {
  const refusal = (message) =>
    Promise.reject(explainFailure({ ending: "failed", stderr: "HTTP 403", stdout: JSON.stringify({ message }) }, APP));
  assert.equal(await nullIfDenied(refusal("Resource not accessible by personal access token")), null);
  await assert.rejects(nullIfDenied(refusal("You have exceeded a secondary rate limit.")), /rate limit/);
});

test("each concern about a merge has to be accepted, and a new one has to be accepted again", () => {
  const clean = {
    checkRuns: [check("success")],
    statuses: [],
    workflowRuns: [],
    hidden: [],
    reviews: [],
    mergeableState: "clean",
    unpushedCommits: [],
    uncommittedPaths: [],
  };
  const fingerprint = (facts) => assessMerge({ ...clean, ...facts }).fingerprint;
  const objection = review(1, "CHANGES_REQUESTED");
  for (const facts of [{}, { checkRuns: [] }, { hidden: ["checks"] }, { reviews: [objection, review(2, "APPROVED")] }])
    assert.equal(fingerprint(facts), "", JSON.stringify(facts));
  const distinct = [
    {},
    { checkRuns: [check("failure")] },
    { checkRuns: [check("cancelled", { name: "lint" })] },
    { statuses: [status("failure")] },
    { hidden: ["checks"], mergeableState: "unstable" },
    { reviews: [objection, review(2, "COMMENTED")] },
    { unpushedCommits: ["b"] },
    { unpushedCommits: ["c"] },
    { uncommittedPaths: ["a.txt"] },
    { check: "The check failed on these files" },
  ];
  assert.equal(new Set(distinct.map(fingerprint)).size, distinct.length);
  const running = fingerprint({ checkRuns: [check(null), check(null, { name: "lint" })] });
  assert.notEqual(running, "");
  assert.equal(fingerprint({ checkRuns: [check(null), check("success", { name: "lint" })] }), running);
});

test("a check with no log is described by its summary, and a status by its description", () => {
  const checkRuns = [check("failure", { output: { title: "Coverage fell", summary: "From 90% to 80%" } })];
  const texts = news({ checkRuns, statuses: [status("failure")] }).map(({ text }) => text);
  assert.deepEqual(texts, ["Coverage fell\nFrom 90% to 80%", "No quota"]);
});

test("a seen item is left out, but a re-run, a new commit and a second closing are news again", () => {
  const moved = pull({ head: { sha: "b" } });
  const closed = (second) => pull({ state: "closed", closed_at: at(second) });
  for (const [activity, change] of [
    [{ checkRuns: [check("failure")] }, { checkRuns: [check("failure", { id: 2 })] }],
    [{ checkRuns: [check("failure")] }, { checkRuns: [check("failure", { completed_at: at(9) })] }],
    [{ checkRuns: [check("success")] }, { pull: moved }],
    [{ pull: closed(1) }, { pull: closed(2) }],
  ]) {
    const seen = news(activity).map(({ key }) => key);
    assert.deepEqual(news(activity, seen), []);
    assert.equal(news({ ...activity, ...change }, seen).length, 1);
  }
});

test("reviews and their comments are news once submitted, oldest first", () => {
  const activity = {
    pull: pull({ state: "closed", merged: true, merged_by: { login: "bo" }, closed_at: at(5) }),
    reviews: [
      review(6, "APPROVED"),
      review(1, "COMMENTED", { body: "" }),
      review(2, "CHANGES_REQUESTED"),
      review(3, "PENDING", { submitted_at: undefined }),
      review(4, "COMMENTED"),
      review(5, "DISMISSED"),
    ],
    lineComments: [
      lineComment(1, { pull_request_review_id: 1, line: 3 }),
      lineComment(2, { pull_request_review_id: 2, line: null, original_line: 8 }),
      lineComment(3, { pull_request_review_id: 3, line: 1 }),
      lineComment(4, { pull_request_review_id: 4, user: null }),
    ],
  };
  assert.deepEqual(headlines(activity), [
    "comment: ann on a.ts:3",
    "comment: ann requested changes",
    "comment: ann reviewed",
    "approved: ann approved",
    "merged: Merged by bo",
  ]);
  assert.deepEqual(news(activity)[1].comments, [{ place: "a.ts:8", text: "Hm" }]);
});

test("a review is one item, without the comments that were reported by themselves", () => {
  const lineComments = [1, 2, 3].map((id) => lineComment(id, { pull_request_review_id: 7, line: id }));
  const places = (reviews, seen) =>
    news({ reviews, lineComments }, seen).map(({ key, comments = [] }) =>
      [key, ...comments.map(({ place }) => place)].join(" "),
    );
  const submitted = [review(7, "COMMENTED", { body: "" })];
  assert.deepEqual(places(submitted), ["review:7 a.ts:1 a.ts:2 a.ts:3"]);
  assert.deepEqual(places([review(7, "APPROVED")], ["line:1"]), ["review:7 a.ts:2 a.ts:3"]);
  assert.deepEqual(places(submitted, ["review:7"]), []);
  assert.deepEqual(places(submitted, ["line:1", "line:2", "line:3"]), []);
  // The review was submitted between the two requests, and is news at the next poll.
  assert.deepEqual(places([]), []);
});

test("conflicts, and a base that must be merged first, are news once for each commit", () => {
  const inState = (state, sha = "a") => ({
    pull: pull({ mergeable_state: state, head: { sha }, base: { ref: "main" } }),
  });
  assert.deepEqual(
    ["dirty", "behind", "unknown", "clean"].map((state) => headlines(inState(state))),
    [["conflict: main"], ["behind: main"], [], []],
  );
  const seen = news(inState("dirty")).map(({ key }) => key);
  assert.deepEqual([news(inState("dirty"), seen).length, news(inState("dirty", "b"), seen).length], [0, 1]);
});

test("what someone with no role in the repository writes is marked", () => {
  const roles = ["OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR", "NONE"];
  const reviews = roles.map((role, id) => review(id, "APPROVED", { author_association: role }));
  const marks = news({ reviews }).map(({ isByOutsider }) => isByOutsider);
  assert.deepEqual(marks, [undefined, undefined, undefined, true, true]);
});

test("a pull request needs a fix while any failure or comment stands", () => {
  const item = (topic, fields, isSent = false) => ({ news: { topic, title: "test", head: "a", ...fields }, isSent });
  const [failure, comment] = [item("check-failed"), item("comment")];
  for (const [rows, expected] of [
    [[failure, item("comment", {}, true)], true],
    [[comment, item("check-failed", {}, true)], true],
    [[failure, item("check-failed", { title: "lint" }, true)], true],
    [[failure, item("approved")], true],
    [[comment, item("checks-passed")], true],
    [[failure, item("check-failed", {}, true)], false],
    [[failure, item("checks-passed")], false],
    [[failure, item("approved", { head: "b" })], false],
    [[comment, item("approved")], false],
    [[failure, comment, item("closed")], false],
  ])
    assert.equal(needsFix(rows.map((row, id) => ({ ...row, id }))), expected, JSON.stringify(rows));
});
