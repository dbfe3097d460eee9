// Who is mentioned by a worktree's notices, and who may act on them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openingThread, OWNER, REFUSAL } from "../../support/manual-worker.ts";

test("the notices hold no message up, and those for the owner mention the owner", () => {
  const { emit, bodies, person, sent } = openingThread();
  emit(
    { kind: "feature", name: "local-changes", data: { files: ["a"], fileCount: 1, fingerprint: "f" } },
    { kind: "feature", name: "env-files", data: { files: [".env"], fileCount: 1 } },
    { kind: "feature", name: "registry-refused", data: { host: "npm.example" } },
    { kind: "feature", name: "worktree-kept", data: { work: ["a stash"], workCount: 1, fingerprint: "f" } },
    { kind: "taken", id: sent("submit")[0].id },
  );
  assert.deepEqual(
    bodies()
      .slice(-4)
      .map(({ ping }) => ping),
    [undefined, OWNER.id, OWNER.id, undefined],
  );
  const next = person.say();
  assert.equal(sent("submit").at(-1).text, next);
});

for (const job of [
  { kind: "env-files", isAllowed: true },
  { kind: "registry-credential", host: "npm.example" },
]) {
  test(`only the owner can send a failed ${job.kind} job again`, () => {
    const { act, emit, sent, world } = openingThread({ job });
    const [{ id }] = sent("submit");
    emit({ kind: "failed", id, cause: "the disk is full." });
    const action = {
      kind: "resend",
      messageId: id,
      text: null,
      reply: { applicationId: "2", token: "t", at: world.now },
    };
    assert.deepEqual([act(false, action), sent("submit").length], [REFUSAL, 1]);
    act(true, action);
    assert.deepEqual(sent("submit")[1].job, job);
  });
}
