// The one-tap offers: a typed reply as the answer to a question, and a typed command as that command.
import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { echoScript, latestUserMessages } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { writeFiles } from "../../support/repo.ts";
import { system } from "../../support/systems/gateway.ts";

const ASKING = `export default (pi) => {
  const command = (name, run) => pi.registerCommand(name, { handler: async (args, { ui }) => ui.notify("Got " + await run(ui, args)) });
  command("plan", (_, args) => "a plan for " + args);
  command("sure", (ui) => ui.confirm("Are you sure?", ""));
  command("colour", (ui) => ui.select("Which colour?", ["Red", "Light blue"]));
  pi.registerTool({
    name: "ask", label: "ask", description: "Asks the user", parameters: { type: "object", properties: {} },
    execute: async (_id, _args, _signal, _update, { ui }) => ({ content: [{ type: "text", text: "told " + await ui.input("Which name?") }] }),
  });
};`;

const { client, world } = system.discord;

describe("offers", () => {
  let thread;
  const offerFor = (message) => thread.until(() => thread.channel.messages.find(({ replyTo }) => replyTo === message));

  before(async () => {
    writeFiles(system.agentDir, { "extensions/asking.js": ASKING });
    thread = await system.general.mention("hello");
    await thread.waitForIdle(/^Read: hello/);
  });

  test("a reply in pi's steering queue becomes a tool's answer, with its edit, and is not read as well", async () => {
    system.script = (request) =>
      latestUserMessages(request).includes("name it") ? { tools: [{ name: "ask", args: {} }] } : echoScript(request);
    thread.write("name it");
    const question = await thread.shows(/Which name/);
    const reply = thread.write("Tilly");
    const offer = await offerFor(reply);
    const beforeEdit = client.button(world.owner, offer, "Use as the answer");
    const idOf = () => offer.components[0]?.components[0].custom_id;
    const firstId = idOf();
    world.rewrite(reply, "Tiller");
    await thread.until(() => idOf() && idOf() !== firstId);
    assert.match((await client.send(beforeEdit)).original.content, /^That message was edited/);

    const later = thread.write("and hurry");
    const laterOffer = await offerFor(later);
    const second = client.button(world.owner, offer, "Use as the answer");
    await Promise.all([thread.press(offer, "Use as the answer"), client.send(second)]);
    await thread.becomes(offer, /^-# ✓ Used as the answer$/);
    await thread.becomes(question, /✓ Answered · you$/);
    await thread.waitForReaction(reply, "✅");
    await thread.waitForIdle(/^Read: and hurry$/);
    assert.ok(system.requests.at(-1).messages.some(({ text }) => text === "told Tiller"));
    assert.deepEqual(thread.read, ["hello", "name it", "and hurry"]);
    assert.deepEqual([laterOffer.content, buttonsOf(laterOffer)], ["-# ✓ Read by pi", []]);
  });

  test("a reply behind a command's question picks an option, and /pi confirms", async () => {
    await thread.run("colour");
    await thread.shows(/Which colour/);
    await thread.press(await offerFor(thread.write("blue")), "Answer “Light blue”");
    await thread.waitForIdle(/Got Light blue/);

    await thread.run("sure");
    await thread.shows(/Are you sure/);
    const receipt = await thread.say("No.");
    await thread.press(receipt, "Answer “No”");
    assert.equal(await thread.settled(receipt), "✓ Used as the answer");
    await thread.waitForIdle(/Got false/);
    assert.equal(thread.read.length, 3);
  });

  test("a typed command goes to the model, and two presses on its offer run it once", async () => {
    const typed = thread.write("/plan the *launch*");
    const offer = await offerFor(typed);
    await thread.waitForIdle(/^Read: \/plan the/);
    const presses = [1, 2].map(() => client.button(world.owner, offer, "Run /plan the *launch*"));
    await Promise.all(presses.map((press) => client.send(press)));
    await thread.waitForIdle(/Got a plan for the \\\*launch/);
    await thread.becomes(offer, /Sent as one below · you$/);
    assert.deepEqual([thread.count(/Got a plan/), thread.count(/^That command was already sent/)], [1, 1]);
    assert.deepEqual(buttonsOf(offer), []);
  });
});
