import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { addMachine, laptop, move, settlesOn, system } from "../move/machines.ts";

test("a moved thread is searched and quoted on its new machine, which has another name for the project", async () => {
  const server = await addMachine("server");
  const channel = system.newChannel();
  const moved = await channel.open("hello", { project: "My App (v2)" });
  await moved.waitForIdle(/^Read: hello/);
  await moved.ask("$ echo DB_PASSWORD=pelican-Tango-$((4470+1)) > .env; echo ibis $(cut -d= -f2 .env)");
  assert.match(await move(moved, server), /^✓/);
  await settlesOn(moved, server, laptop);
  await eventually(() => !existsSync(join(laptop.home.root, "transcripts", `${moved.id}.json`)));
  await moved.ask("the last word");

  const search = (words, pattern) =>
    eventually(async () => {
      const { content } = (await channel.command("threads", { search: words })).original;
      return pattern.test(content) && !/not searched|left out \d/.test(content);
    });
  await search("ibis output", /server-app on server.*\n> \*\*pi:\*\* Output: ibis \\\[hidden\]/);
  await search("tango-4471", /^\*\*0 threads/);

  const asker = await channel.open("hello", { project: "My App (v2)" });
  await asker.waitForIdle(/^Read: hello/);
  const prompt = await eventually(async () => {
    await asker.ask(`see https://discord.com/channels/1/${moved.id}`);
    return !asker.read.at(-1).includes("did not answer") && asker.read.at(-1);
  });
  assert.match(prompt, /"lastAnswer":"Read: .*the last word/);
});
