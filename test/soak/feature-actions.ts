// Actions that use checks, previews, children and moves. Each asserts its own result, so it counts only if it worked.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readWorktreeState } from "../compat/worktree-state.ts";
import { childOf, pressAndSee } from "../features/children/family.ts";
import { enter, isClosed, preview, send, serverCommand } from "../features/preview/visitor.ts";
import { eventually } from "../support/basics.ts";
import { buttonsOf } from "../support/channel-driver.ts";
import { respondTo } from "../support/triggers.ts";
import { answerTo } from "./model.ts";
import { appendLabel, workFileOf } from "./project.ts";
import { verifyConversation } from "./verify.ts";

const PAGES_PER_PREVIEW = 20;
const MOVE_OUTCOME = /^(<@\d+> )?(✓ This thread is now on|✕ Not moved)/;

export function checkPasses({ thread }, label) {
  const isChecked = ({ content }) => answerTo(label).test(content) && content.includes("\n-# ✓ Checks passed");
  return thread.until(() => thread.channel.messages.some(isChecked));
}

export function fixFailedCheck(conversation, { installation }) {
  return installation.withoutRestart(async () => {
    const label = await conversation.say('$ echo "$label" > broken.txt');
    conversation.failedChecks++;
    await checkPasses(conversation, label);
    await conversation.answered(label);
    assert.equal(conversation.worktree.read("fixed.txt"), `${label}\n`);
  });
}

/** Every thread's server has the same port, in its own sandbox. */
export function usePreview(conversation, { installation, below, count }) {
  const { thread, name } = conversation;
  return installation.withoutRestart(async () => {
    await conversation.answered(await conversation.say(`$ ${serverCommand(name, 3000)}`));
    const [, pid] = /port 3000 pid (\d+)/.exec(conversation.outputs.at(-1));
    const { reply, link } = await preview(thread);
    const visitor = await enter(link);
    const paths = Array.from({ length: PAGES_PER_PREVIEW }, (_, number) => `/${number}.js`);
    await Promise.all(paths.map(async (path) => assert.equal((await visitor.get(path)).body, `${name} ${path}`)));
    assert.equal((await send(visitor.origin)).status, 403);
    count("pages fetched through previews", paths.length);
    if (below(2)) {
      await thread.press(reply, "End preview");
      await eventually(() => isClosed(link));
    }
    await conversation.answered(await conversation.say(`$ kill ${pid}`));
    await eventually(() => isClosed(link));
  });
}

/** A restart can come while the child works or reports. */
export async function mergeChild(parent, context) {
  const { installation, workload, harness, count } = context;
  const child = workload.newConversation(parent.machine);
  const task = await child.deliver((label) =>
    installation.withoutRestart(async () => {
      await parent.answered(await parent.say(`start ${label} $ ${appendLabel(child.name)}; sleep 1`));
      parent.children.push(child);
      return (child.thread = await childOf(parent.thread, parent.children.length));
    }),
  );
  workload.register(child);
  await parent.answered(`${child.name} report`);
  await child.answered(task);

  if (child.appended.length > 0) {
    const { messages } = child.thread.channel;
    const offer = await child.thread.until(() =>
      messages.findLast((each) => buttonsOf(each).includes("Merge into parent")),
    );
    await installation.withoutRestart(() =>
      pressAndSee(child.thread, offer, "Merge into parent", /^\*\*Merged\*\* <#\d+>: 1 file/, parent.thread),
    );
    assert.equal(parent.worktree.read(workFileOf(child.name)), `${task}\n`);
    parent.merged.push(child);
    count("children merged into their parent");
  }
  await verifyConversation(child, context);
  harness.discord.world.deleteThread(child.thread.channel);
}

/** Ignored files stay behind by design. */
async function readMovableState({ worktree }) {
  return { ...(await readWorktreeState(worktree.folder)), ignored: null };
}

/** Moves the thread to the other machine, and calls `meanwhile` once that has begun. A restart can come at any step. */
async function move(conversation, { installation, count }, meanwhile) {
  const { thread, machine: source } = conversation;
  const target = installation.machines.find((each) => each !== source);
  const newMessages = thread.trackNewMessages();
  assert.match(await installation.withoutRestart(() => respondTo(thread, "move", { machine: target.name })), /^Moving/);
  await meanwhile?.();
  const outcome = await thread.until(() => newMessages().find(({ content }) => MOVE_OUTCOME.test(content)));
  assert.match(outcome.content, /is now on/);
  conversation.machine = target;
  await eventually(() => !existsSync(source.worktreeOf(thread)));
  count(`moves to the ${target.name}`);
}

export async function moveIdleThread(conversation, context) {
  const before = await readMovableState(conversation);
  await move(conversation, context);
  assert.deepEqual(await readMovableState(conversation), before);
}

/** The file that the commands append to is checked with the whole conversation. */
export async function moveWorkingThread(conversation, context) {
  const task = `$ ${appendLabel(conversation.name)}`;
  const labels = [await conversation.say(`${task}; sleep 2`)];
  await move(conversation, context, async () => labels.push(await conversation.say(task), await conversation.write()));
  await conversation.answered(labels.findLast(Boolean));
}
