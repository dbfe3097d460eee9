// Who may decide about the sandbox, and where a thread works. The edge is real, and the test plays the worker.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DIALOG_BUTTONS } from "../../../src/protocol/dialogs.ts";
import { openingThread, OWNER, REFUSAL } from "../../support/manual-worker.ts";

const INFO = { project: "app", branch: null, model: "m", thinking: "off", context: null, spent: 0, cap: 0 };

/** Each question, the buttons that anyone may press, and a reply that allows what it asks. */
const QUESTIONS = [
  [{ kind: "sandbox-failed", project: "app", cause: "no bubblewrap" }, ["retry"], null],
  [{ kind: "sandbox-required", project: "app", cause: "no bubblewrap" }, ["retry"], null],
  [{ kind: "access", resource: "port", target: "6379", reason: "Redis" }, ["deny"], "once"],
  [{ kind: "outside-command", detail: "docker ps", reason: "Docker" }, ["deny"], "once"],
  [
    { kind: "feature", name: "protected-merge", data: { base: "main", files: [".mcp.json"], fileCount: 1 } },
    ["no"],
    "yes",
  ],
  [{ kind: "secret", action: "push", files: ["a.ts:3"], fileCount: 1 }, ["no"], null],
  [{ kind: "push", remote: "origin", branch: "b", commitCount: 1, subjects: ["s"] }, ["yes", "no"], "yes"],
];

for (const [question, forAnyone, forYes] of QUESTIONS) {
  const kind = question.name ?? question.kind;
  const asked = () => {
    const thread = openingThread(kind === "protected-merge" ? { kind: "queued", job: { kind: "merge" } } : {});
    thread.emit({ kind: "asked", dialog: 1, question });
    return { ...thread, decided: () => thread.sent("decision").map(({ decision }) => decision.button) };
  };

  test(`${kind}: anyone may press ${forAnyone.join(" or ")}, and only the owner the rest`, () => {
    for (const button of DIALOG_BUTTONS[kind] ?? ["yes", "no"]) {
      const { act, bodies, decided, targetOf } = asked();
      assert.equal(bodies().at(-1).ping, kind === "push" ? "1" : OWNER.id);
      const action = { kind: "decide", dialogId: targetOf(button), decision: { button, text: "" } };
      if (!forAnyone.includes(button)) assert.deepEqual([act(false, action), decided()], [REFUSAL, []]);
      act(!forAnyone.includes(button), action);
      assert.deepEqual(decided(), [button]);
    }
  });

  test(`${kind}: a typed yes ${forYes ? "allows no more than its button" : "is no answer"}`, () => {
    const { act, decided, person, targetOf } = asked();
    person.say({ more: { text: "yes" } });
    if (forYes === null) return assert.equal(targetOf("answer"), undefined);
    const [dialogId, editedAt, messageId] = targetOf("answer").split(".");
    const action = { kind: "use-as-answer", dialogId, editedAt: Number(editedAt), messageId };
    if (!forAnyone.includes(forYes)) assert.deepEqual([act(false, action), decided()], [REFUSAL, []]);
    act(!forAnyone.includes(forYes), action);
    assert.deepEqual(decided(), [forYes]);
  });

  test(`${kind}: Stop closes it although no run is in progress`, () => {
    const { act, bodies, sent } = asked();
    act(false, { kind: "stop", runId: null });
    assert.ok(bodies().some(({ content }) => content.endsWith("✕ Closed by Stop")));
    assert.equal(sent("stop").length, 1);
  });
}

for (const hasWorktree of [true, false]) {
  for (const worktree of [true, false]) {
    test(`worktree:${worktree} in a thread whose machine then chooses ${hasWorktree} is ${worktree === hasWorktree ? "sent" : "refused"}`, () => {
      const { bodies, emit, person, sent } = openingThread();
      person.say({ more: { placement: { parentId: null, worktree } } });
      emit(
        { kind: "session-info", sessionInfo: { ...INFO, hasWorktree } },
        { kind: "taken", id: sent("submit")[0].id },
      );
      const isRefused = bodies().some(({ content }) => content.includes("a thread stays in the project and folder"));
      assert.deepEqual([sent("submit").length, isRefused], worktree === hasWorktree ? [2, false] : [1, true]);
    });
  }
}
