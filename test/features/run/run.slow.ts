// /run, with 150 skills, a template and an extension's command.
import assert from "node:assert/strict";
import { test } from "node:test";
import { writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({
  prepare({ agentDir }) {
    const skill = (n) => [`skills/s${n}/SKILL.md`, `---\nname: s${n}\ndescription: Skill ${n}\n---\nDo chore ${n}.`];
    writeFiles(agentDir, {
      ...Object.fromEntries(Array.from({ length: 150 }, (_, n) => skill(n))),
      "prompts/review.md": "---\ndescription: Review a file\n---\nReview $1 with care.",
    });
  },
});

test("/run reaches each of 150 skills and a template, through one command", async () => {
  const thread = system.newThread();
  for (const n of [0, 75, 149]) {
    const [{ value }] = await thread.suggestions("run", "command", `skill:s${n}`);
    assert.equal(value, `skill:s${n}`);
    assert.equal(await thread.settled(await thread.run(value, "now")), "✓ Read by pi");
    await thread.waitForIdle(new RegExp(`Do chore ${n}\\.`));
  }
  await thread.run("/review", "app.ts");
  await thread.waitForIdle(/^Read: Review app\.ts with care\./);
  assert.match(await thread.settled(await thread.run("no-such")), /^⚠/);
});

test("a prompt that starts with a slash is plain text", async () => {
  const thread = system.newThread();
  for (const text of ["/etc/hosts is wrong", "/review is broken"])
    assert.equal(await thread.ask(text), `Read: ${text}`);
});

test("an extension's command is handled with no model, and a path is plain text", async () => {
  const thread = system.newThread();
  await thread.becomes(await thread.run("hook", "now"), /✓ Handled by an extension/);
  await thread.say("/etc/hosts is wrong");
  await thread.waitForIdle(/^Read: \/etc\/hosts is wrong$/);
  assert.deepEqual(thread.read, ["/etc/hosts is wrong"]);
});
