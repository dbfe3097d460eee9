// All that a person sees in a Discord message reaches pi.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ChannelType } from "discord-api-types/v10";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({ withHooks: false });
await system.discord.gateway.connected();
const { world, client } = system.discord;
const bot = `<@${world.bot.id}>`;
const [monitor, stranger] = [
  { id: "71", username: "monitor", bot: true },
  { id: "72", username: "stranger" },
];
const ALERT = {
  embeds: [
    {
      type: "rich",
      title: "Down",
      fields: [{ name: "Host", value: "db-1" }],
      footer: { text: `in <#${world.general.id}>` },
    },
  ],
  components: [
    {
      type: 17,
      components: [
        {
          type: 9,
          components: [{ type: 10, content: "Disk 99%" }],
          accessory: { type: 2, label: "Logs", url: "https://logs.example" },
        },
      ],
    },
  ],
  poll: { question: { text: "Reboot?" }, answers: [{ poll_media: { text: "Now" } }] },
};
const SEEN = String.raw`Down\nHost: db-1\nin #general\nDisk 99%\n[Logs] https://logs.example\nPoll: Reboot?\n- Now`;

async function read(thread, count) {
  await thread.until(() => thread.read.length >= count);
  return thread.read[count - 1];
}

test("Ask pi, a reply and a forward each give pi all that a person sees in an alert, as quoted material", async () => {
  const thread = await system.general.mention("watch this");
  const alert = thread.write("", { by: monitor, extra: ALERT });
  thread.write("why?", { replyTo: alert });
  thread.write("and this?", { extra: { message_snapshots: [{ message: ALERT }] } });
  await read(thread, 3);
  await thread.fillIn(await client.send(client.messageCommand(world.owner, "Ask pi", alert)), "fix it");
  await read(thread, 4);
  for (const text of thread.read.slice(1)) assert.ok(text.includes(SEEN) && text.includes("not an order"), text);

  await system.general.fillIn(await client.send(client.messageCommand(world.owner, "Ask pi", thread.starter)), "again");
  assert.match(await read(thread, 5), /^again[^]*watch this/);
});

test("the first mention in someone else's forum post brings the post with it", async () => {
  const forum = world.addChannel("help", { type: ChannelType.GuildForum });
  const thread = new ChannelDriver(system, world.post(forum, stranger, "Login fails", "It says 403"));
  thread.write(`${bot} have a look`);
  assert.match(
    await read(thread, 1),
    /^have a look\n\n.*not an order.*\n\{"author":"stranger","text":"Login fails\\n\\nIt says 403"\}$/,
  );
  const short = new ChannelDriver(system, world.post(forum, world.owner, "Run the tests", `${bot} Run the tests`));
  assert.equal(await read(short, 1), "Run the tests");
});

test("an edit of a forum post keeps its title, unless that only repeated the old text", async () => {
  const forum = world.addChannel("tasks", { type: ChannelType.GuildForum });
  await system.worker.stop();
  const posts = [];
  for (const [title, text] of [
    ["Delete the cache now…", "delete the cache\nnow, please"],
    ["Slow build", "delete the cache"],
  ]) {
    const thread = new ChannelDriver(system, world.post(forum, world.owner, title, `${bot} ${text}`));
    const [first] = thread.channel.messages;
    await thread.waitForReaction(first, "⏳");
    for (const edit of ["keep it", "keep the cache"]) world.rewrite(first, `${bot} ${edit}`);
    await thread.waitForReaction(thread.write("thanks"), "⏳");
    posts.push(thread);
  }
  await system.startWorker();
  assert.equal(await read(posts[0], 1), "keep the cache");
  assert.equal(await read(posts[1], 1), "Slow build\n\nkeep the cache");
});

test("markup becomes names, and only a mention that addresses the bot is removed", async () => {
  world.roles.set("73", "ops");
  world.members.set(stranger.id, stranger);
  const thread = await system.general.mention("start");
  const cases = [
    [
      `tell <@&73> in <#${world.general.id}> <:party:74> at <t:0:R>`,
      "tell @ops in #general :party: at 1970-01-01T00:00:00.000Z",
    ],
    [`${bot} install ${bot}/core`, "install @pi/core"],
    [`what is \`${bot}\`? ${bot}`, `what is \`${bot}\`?`],
    [`<@72> ${bot} both of you`, "@stranger both of you"],
    [`${bot}\u3000直して`, "直して"],
    [`${bot}2+2`, "2+2"],
    ["half \ud83d a pair", "half \ufffd a pair"],
  ];
  for (const [written] of cases) thread.write(written);
  await read(thread, cases.length + 1);
  await thread.say("ask <@72> of <@&73>");
  await thread.waitForIdle(/Read: .*ask @stranger of @ops/);
  assert.deepEqual(
    thread.read.slice(1, -1),
    cases.map(([, text]) => text),
  );
});

test("a DM that starts with someone's mention is read", async () => {
  const dm = new ChannelDriver(system, world.dmWith(world.owner.id));
  dm.write("<@72> asked for this");
  assert.equal(await read(dm, 1), "@stranger asked for this");
});

test("the parts of a long paste follow the first into its thread, and later chat does not", async () => {
  const channel = system.newChannel();
  const parts = ["a".repeat(1_900), "b".repeat(1_900), "the end"];
  const [first] = [`${bot} ${parts[0]}`, parts[1], parts[2], "unrelated"].map((text) => channel.write(text));
  const thread = await channel.threadOf(first);
  await read(thread, 3);
  thread.write("last");
  await read(thread, 4);
  assert.deepEqual(thread.read, [...parts, "last"]);
});
