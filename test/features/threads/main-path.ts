import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { sharedThread, system } from "../system.ts";

const list = async (values) => (await system.general.command("threads", values)).original.content;

test("/threads lists a thread with its state, project and machine, unless the search leaves it out", async () => {
  const { thread } = await sharedThread();
  await eventually(async () => new RegExp(`<#${thread.id}>\n-# idle · app on laptop`).test(await list()));
  assert.doesNotMatch(await list({ search: "something else" }), new RegExp(thread.id));
});
