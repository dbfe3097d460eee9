import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { sharedThread, system } from "../system.ts";

test("/threads search: finds words of a conversation, and shows the line that has them", async () => {
  const { thread } = await sharedThread();
  await thread.ask("Two things.\nThe Quokka cache needs a limit.");
  const expected = new RegExp(
    `^\\*\\*1 thread.*\n.*<#${thread.id}>\n-# .*\n> \\*\\*pi:\\*\\* The Quokka cache needs a limit.$`,
  );
  const reply = await eventually(async () => {
    const { original } = await system.general.command("threads", { search: "limit quokka" });
    return expected.test(original.content) && original;
  });
  assert.equal(reply.flags & 64, 64, "Only the asker sees the result.");
});
