// /threads, from the Hub's index.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { buttonsOf, ChannelDriver } from "../../support/channel-driver.ts";
import { friend, useProjects } from "../../support/projects.ts";

const { system, start } = await useProjects(
  { app: {}, careful: { approvals: true } },
  {
    prepare: (_repos, { model, agentDir }) =>
      model.configure(agentDir, { cost: { input: 1000, output: 0, cacheRead: 0, cacheWrite: 0 } }),
  },
);
const { world } = system.discord;

function listing(pattern, values = {}, user = world.owner) {
  return eventually(async () => {
    const { original } = await system.general.command("threads", values, user);
    return pattern.test(original.content) && original;
  });
}

test("threads that need someone come first, each with its project, state and cost, under today's total", async () => {
  await listing(/^\*\*0 threads\*\* · \$0.00 today\n/);
  const asking = await system.newChannel().open("$ rm -r _everything", { project: "careful" });
  const question = await asking.shows(/May pi use/);
  const idle = await start("app", "true");
  const build = system.longCommand("listed");
  const working = await system.newChannel().open(build.prompt, { project: "app" });
  await build.started();
  const { content } = await listing(/^\*\*3 threads\*\* · 1 needs you[^]*working[^]*idle/);
  assert.deepEqual(content.match(/(?<=<#)\d+/g), [asking.id, working.id, idle.id]);
  assert.match(content, /🔔 <#\d+>\n-# asking a question · careful on laptop/);
  assert.match(content, /idle · app on laptop · \$0.20 · <t:\d+:R>/);

  await asking.press(question, "Allow once");
  await build.finish();
  await listing(/^\*\*3 threads\*\* · \$0.60 today(\n.*\n-# idle.*){3}$/);
  await listing(/^\*\*1 thread\*\* with `CAREFUL rm`/, { search: "CAREFUL rm" });
  world.deleteThread(idle.channel);
  await listing(/^\*\*2 threads\*\* · \$0.60 today/);
});

test("a DM is listed only to its own person", async () => {
  const dm = new ChannelDriver(system, world.dmWith(world.owner.id));
  await dm.ask("my private matter");
  await listing(/my private matter/);
  assert.doesNotMatch((await listing(/threads/, {}, friend)).content, /private matter/);
});

test("work for a machine that is off needs someone, and the pages keep the search", async () => {
  await system.worker.stop();
  for (let index = 0; index < 10; index++) await system.newThread().say(`chore. ${index}`);
  const list = await listing(/^\*\*10 threads\*\* with `chore.` · 10 need you[^]*machine offline[^]*Page 1 of 2$/, {
    search: "chore.",
  });
  await system.general.press(list, "Next");
  await system.general.becomes(list, /Page 2 of 2$/);
  assert.deepEqual([list.content.match(/<#\d+>/g).length, buttonsOf(list)], [2, ["Back", "Refresh"]]);
});
