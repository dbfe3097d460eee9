// Checks the Discord stand-in against discord.js, an independent client.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Client, Events, GatewayIntentBits } from "discord.js";
import { startDiscord } from "../../src/playground/discord/server.ts";

test("discord.js logs in, receives a message, replies, and resumes", async (t) => {
  const { url, world, gateway, stop } = await startDiscord();
  const { Guilds, GuildMessages, MessageContent } = GatewayIntentBits;
  const client = new Client({ intents: [Guilds, GuildMessages, MessageContent], rest: { api: url } });
  t.after(() => client.destroy().then(stop));
  await Promise.all([once(client, Events.ClientReady), client.login(world.botToken)]);

  const receiving = once(client, Events.MessageCreate);
  const sent = world.write(world.general, world.owner, "ping", { files: [{ name: "a.txt", bytes: Buffer.from("a") }] });
  const [message] = await receiving;
  assert.deepEqual([message.content, message.author.username, message.channel.name], ["ping", "you", "general"]);
  assert.equal(await (await fetch(message.attachments.first().url)).text(), "a");

  await message.reply("pong");
  await message.react("✅");
  const { content, replyTo } = world.general.messages.at(-1);
  assert.deepEqual([content, replyTo, [...sent.reactions]], ["pong", sent, ["✅"]]);

  const missed = new Promise((resolve) => client.on(Events.MessageCreate, (each) => each.author.bot || resolve(each)));
  gateway.close(4000);
  world.write(world.general, world.owner, "while away");
  assert.equal((await missed).content, "while away");
  assert.deepEqual([gateway.resumes, gateway.identifiesLeft, world.violations], [1, 999, []]);
});
