// The simulation's schedules, with questions that any message can answer and with taps on the offers to use one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ACTIONS, PEOPLE, runNextEvent } from "./actions.ts";
import { runSeeds } from "./schedule.ts";

const SCHEDULES = 600;

function runUntil(world, random, isReached) {
  for (let step = 1; step < 80 && !isReached(); step++) if (!runNextEvent(world, (random * step) >>> 3)) break;
  return isReached();
}

/** Chance alone rarely gets a schedule as far as an offer, so this takes it there. The faults and the tap follow. */
function replyToQuestion(world, random, person) {
  const { machine, discord } = world;
  const shows = (action) => () =>
    discord.messages.some(({ body }) => body.buttons?.some((each) => each.action === action));
  if (!shows("write")() && runUntil(world, random, () => machine.pi?.waits.has("tool"))) {
    const question = {
      kind: "input",
      title: `q${machine.dialogs.length}`,
      placeholder: "",
      prefill: "",
      isLong: false,
    };
    const settled = [];
    machine.pi.askInTool(question, (decision) => settled.push(decision));
    machine.dialogs.push({ ...question, settled });
  }
  if (!runUntil(world, random, shows("write")) || !person.canAct) return;
  if (random % 2 === 0 || !person.write()) person.say();
  runUntil(world, random, shows("answer"));
}

const added = {
  replyToQuestion: [15, replyToQuestion],
  useAsAnswer: [25, (_world, random, person) => person.canAct && person.press("answer", random)],
  answerByForm: [5, (_world, random, person) => person.canAct && person.press("write", random)],
};
for (const table of [ACTIONS, PEOPLE]) Object.assign(table, added);

test(`in ${SCHEDULES} schedules a message is either the answer or read, and its receipt says which`, (t) => {
  const { failure, outcomes } = runSeeds(1, SCHEDULES);
  assert.equal(failure?.trace, undefined);
  t.diagnostic(JSON.stringify(outcomes));
  assert.ok(outcomes.Used >= 40);
});
