import assert from "node:assert/strict";
import { test } from "node:test";
import { GO_ON_TEXT, promptText, RESUME_TEXT } from "../../src/edge/conversation/prompt.ts";
import { planFault } from "../../src/playground/sample/faults.ts";
import { DOCS_FAILURE, RETURN_STATEMENTS, SAMPLE_FILES } from "../../src/playground/sample/files.ts";
import { planNextTurn } from "../../src/playground/sample/next-turn.ts";
import { proposalFor, sideAnswerFor } from "../../src/playground/sample/script.ts";
import { STOP_MARK } from "../../src/playground/sample/stops.ts";
import { parseTask } from "../../src/playground/sample/task.ts";
import { countMessages, gapsOf, latestActivePeriod } from "../../src/playground/timeline/analysis.ts";
import { inboxSteps } from "../../src/playground/timeline/inbox-steps.ts";
import { SessionProcesses } from "../../src/playground/timeline/session-processes.ts";
import { Timeline } from "../../src/playground/timeline/timeline.ts";
import { redact } from "../../src/worker/secrets/redact.ts";
import { threadHooks } from "../support/edge-features.ts";

const row = (state) => [{ id: "1", kind: "prompt", text: "hi", state }];
const submitted = { kind: "submitted", requestNumber: 1, branch: "steer", taken: false };

test("a row that leaves the inbox with no cause counts as lost", () => {
  const stages = (before, after, events = [], deleted = false) =>
    inboxSteps(before, after, { events, wasChanged: () => deleted, isAnswer: () => false }).map(({ stage }) => stage);
  assert.deepEqual(stages([], row(submitted)), ["stored", "steer"]);
  assert.deepEqual(stages(row(submitted), row(submitted)), []);
  assert.deepEqual(stages(row(submitted), [], [{ kind: "read", id: "1" }]), ["read"]);
  assert.deepEqual(stages(row(submitted), [], [], true), ["withdrawn"]);
  assert.deepEqual(stages(row(submitted), [], [{ kind: "read", id: "2" }]), ["lost"]);
});

test("a row that is discarded, sent again or stopped ends as that", () => {
  const end = (before, after = []) =>
    inboxSteps(before, after, { events: [], wasChanged: (id) => id === "7", isAnswer: () => false })[0];
  const returned = row({ kind: "returned", why: "stop" });
  const [waiting] = row({ kind: "waiting" });
  assert.partialDeepStrictEqual(end(returned), { stage: "withdrawn", why: "Discarded" });
  assert.match(end(returned, [{ ...waiting, id: "2" }]).why, /^Sent again/);
  assert.equal(end([{ ...waiting, state: submitted, isStopping: true }]).stage, "handled");
  assert.equal(end([{ ...waiting, text: "", quote: { messageId: "7" } }]).stage, "withdrawn");
  assert.equal(end([{ ...waiting, text: "", quote: { messageId: "8" } }]).stage, "lost");
});

test("a deletion ends a message only if the edge never stored it", () => {
  const counts = (...stages) => countMessages([{ steps: stages.map((stage, at) => ({ stage, at })), readCount: 0 }]);
  assert.equal(counts("sent", "deleted").withdrawn, 1);
  assert.equal(counts("sent", "deleted", "stored").waiting, 1);
  assert.equal(counts("sent", "stored", "steer", "deleted", "read").read, 1);
});

test("the timeline keeps no part of a secret, in a message's text or in a cause", () => {
  const timeline = new Timeline(redact);
  const text = `${"word ".repeat(19)}https://me:hunter2hunter2@host.test/a`;
  timeline.step({ id: "1", threadId: "9", text }, { stage: "failed", at: 1, why: text });
  assert.match(timeline.view.traces[0].text, /^word word/);
  assert.doesNotMatch(JSON.stringify(timeline.view), /hunter/);
});

test("a new session process begins a new gap", () => {
  const timeline = new Timeline(redact);
  const processes = new SessionProcesses(timeline);
  for (const pid of [1, 2]) processes.onReport({ threadId: "9", pid, session: true, agent: false, at: pid });
  assert.deepEqual(gapsOf(timeline.view.flags[9]), [
    { from: 1, to: 2 },
    { from: 2, to: null },
  ]);
});

test("the edge's and the worker's reports of one read count once, and a second read counts as doubled", () => {
  const timeline = new Timeline(redact);
  const traced = { id: "1", threadId: "9", text: "hi" };
  timeline.read(traced, 5);
  timeline.step(traced, { stage: "stored", at: 1 });
  timeline.step(traced, { stage: "taken", at: 6 });
  timeline.step(traced, { stage: "read", at: 7 });
  assert.deepEqual(
    timeline.view.traces[0].steps.map(({ stage }) => stage),
    ["stored", "taken", "read"],
  );
  assert.partialDeepStrictEqual(countMessages(timeline.view.traces), { sent: 1, read: 1, doubled: 0 });
  timeline.read(traced, 8);
  assert.equal(countMessages(timeline.view.traces).doubled, 1);
});

test("a returned message that is sent again counts as waiting", () => {
  const steps = ["stored", "returned", "stored"].map((stage, at) => ({ stage, at }));
  assert.partialDeepStrictEqual(countMessages([{ steps, readCount: 0 }]), { waiting: 1, returned: 0 });
});

test("a gap ends when the agent starts, or with its worker", () => {
  const timeline = new Timeline(redact);
  const changes = [[true, false], [true, true], [false, false], [true, false]]; // prettier-ignore
  changes.forEach(([session, agent], at) => timeline.flags("9", { session, agent }, at * 10_000));
  timeline.outage("dead", true, 35_000);
  const flags = timeline.view.flags[9];
  assert.deepEqual(gapsOf(flags), [
    { from: 0, to: 10_000 },
    { from: 30_000, to: 35_000 },
  ]);
  assert.deepEqual(latestActivePeriod(flags.session), { from: 30_000, to: 35_000 });
});

/**
 * Runs the script against files in memory. Each key of `steers` is the number of tool calls after which that steer is
 * sent.
 */
function play(task, steers = {}, isSample = true) {
  const files = { ...SAMPLE_FILES };
  const messages = [{ role: "user", content: task }];
  for (let id = 0; ; id++) {
    if (steers[id]) messages.push({ role: "user", content: steers[id] });
    const { text, tool } = planNextTurn(parseTask(JSON.stringify({ messages })), isSample);
    if (!tool) return { text, files, calls: id };
    const { path, edits: [edit] = [] } = tool.args;
    if (edit) files[path] = files[path].replace(edit.oldText, edit.newText);
    const call = { id: String(id), function: { name: tool.name, arguments: JSON.stringify(tool.args) } };
    const content = { read: files[path], edit: "Successfully replaced", bash: "pass 7\nfail 1" }[tool.name];
    messages.push({ role: "assistant", tool_calls: [call] }, { role: "tool", tool_call_id: call.id, content });
  }
}

test("a steer changes the scripted fix whenever it arrives, and the answer reports the test results", async () => {
  const shares = async ({ files }) =>
    (await import(`data:text/javascript,${encodeURIComponent(files["split.js"])}`)).split(1001, 3);
  assert.deepEqual(await shares(play("fix the failing test")), [334, 334, 333]);
  for (let at = 0; at <= 5; at++) {
    const run = play("fix the failing test", { [at]: "the last person pays, and add a test" });
    assert.deepEqual(await shares(run), [333, 333, 335]);
    assert.match(run.files["split.test.js"], /one person pays it all/);
    assert.match(run.text, /7 passing, \*\*1 failing/);
  }
  for (const text of [RESUME_TEXT, GO_ON_TEXT]) assert.doesNotMatch(play("fix it", { 4: text }).text, /not understand/);
});

test("the script says what it does not understand, and touches no other project", () => {
  assert.match(play("fix it", { 1: "in Rust" }).text, /I changed[^]*do not understand it:\n> in Rust/);
  assert.deepEqual(play("fix it", { 2: "never mind" }).files, SAMPLE_FILES);
  assert.partialDeepStrictEqual(play("fix the failing test", {}, false), { calls: 0 });
});

/** The task in a conversation of user messages, in which `STOP_MARK` stands for a stopped turn. */
function taskOf(...texts) {
  const messages = texts.map((content) => ({ role: content === STOP_MARK ? "assistant" : "user", content }));
  return parseTask(JSON.stringify({ messages }));
}

test("a stopped task is left alone, unless the next message goes on with it or adds to it", () => {
  const isKept = (next) => taskOf("fix it", STOP_MARK, next).userMessages.includes("fix it");
  for (const next of ["hello", "explain the project"]) assert.ok(!isKept(next), next);
  for (const next of ["carry on", "add a test too", GO_ON_TEXT, RESUME_TEXT]) assert.ok(isKept(next), next);
});

test("a simulated failure ends with the next message, except for a refusal", () => {
  assert.equal(planFault(taskOf("simulate a provider error")).status, 503);
  assert.equal(planFault(taskOf("Simulate a usage limit")).status, 429);
  assert.equal(planFault(taskOf("simulate a usage limit", "go on")), undefined);
  assert.equal(planFault(taskOf("simulate a refusal", "go on")).status, 400);
  assert.equal(planFault(taskOf("fix the error")), undefined);
});

test("Fix it is planned from the quoted log or comment, and Comment from the person's own words", () => {
  const quoting = (kind, text, quoted) =>
    promptText({ text, author: { name: "you" }, quote: { kind, author: "split.js", text: quoted } }, threadHooks);
  const fixIt = (quoted) => quoting("forge", "Fix this failed check of the pull request.", quoted);
  assert.match(play("fix it", { 5: fixIt(DOCS_FAILURE) }).files["README.md"], /The first people pay/);
  assert.partialDeepStrictEqual(play(fixIt(DOCS_FAILURE)), { files: SAMPLE_FILES });
  assert.match(play(fixIt("The disk is full")).text, /do not understand it:\n> The disk is full/);
  assert.partialDeepStrictEqual(play(quoting("code", "why?", "+// the last person")), { calls: 0 });
});

test("the output of /sh is not a request", () => {
  assert.deepEqual(taskOf("Ran `echo fix it`\n```\nfix it\n```", "hello").userMessages, ["hello"]);
});

test("a proposal names only what the diff adds", () => {
  const propose = (diff) => proposalFor(JSON.stringify({ task: "Fix it", earlierSubjects: null, diff }));
  const { first, last } = RETURN_STATEMENTS;
  assert.equal(
    propose(`new: notes.txt\n@@ -0,0 +1 @@\n+${first}\n\nchanged: split.js\n@@ -4 +4 @@\n-${first}\n+${last}`),
    "Give the spare cents to the last person\n\n- Add notes.txt",
  );
  assert.equal(propose(`deleted: split.js\n@@ -1 +0,0 @@\n-${last}`), "Remove split.js");
  assert.equal(proposalFor("fix it"), null);
});

test("a side answer leaves out an edit that failed or has not finished", () => {
  const edit = (path) => `[Assistant tool calls]: edit(path="${path}", edits=[])`;
  const results = ["[Tool result]: Successfully replaced", "[Tool result]: Could not find the text"];
  const transcript = ["[User]: fix it", edit("a.js"), results[0], edit("b.js"), results[1], edit("c.js")].join("\n\n");
  assert.match(
    sideAnswerFor(`<transcript>\n${transcript}\n</transcript>\n\nThe side question: well?`),
    /“fix it”\n- I have edited `a\.js`\.\n- No test run has finished/,
  );
});
