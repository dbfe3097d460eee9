/** The baseline: discord.js and pi in one process, with the steering rule, storing nothing of its own. */
import { join } from "node:path";
import { type AgentSession, createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";
import { Client, Events, GatewayIntentBits, Routes, type SendableChannels } from "discord.js";
import { planSubmission } from "../src/protocol/steering.ts";

const [api = "", token = "", folder = "", sessionsFolder = ""] = process.argv.slice(2);
const sessions = new Map<string, Promise<AgentSession>>();

function post(channel: SendableChannels, content: string): void {
  channel.send({ content, allowedMentions: { parse: [] } }).catch(console.error);
}

async function open(channel: SendableChannels): Promise<AgentSession> {
  const sessionManager = SessionManager.open(join(sessionsFolder, `${channel.id}-0.jsonl`), sessionsFolder, folder);
  const { session } = await createAgentSession({ cwd: folder, sessionManager });
  await session.bindExtensions({});
  session.subscribe((event) => {
    if (event.type !== "message_end" || event.message.role !== "assistant") return;
    const text = event.message.content.map((block) => (block.type === "text" ? block.text : "")).join("");
    if (text) post(channel, text);
  });
  return session;
}

async function handleCommand(channel: SendableChannels, command: string, text: string): Promise<void> {
  const opening = sessions.get(channel.id) ?? open(channel);
  sessions.set(channel.id, opening);
  try {
    const session = await opening;
    if (command === "stop") await session.abort();
    else if (command === "compact") await session.compact();
    else await session.prompt(text, planSubmission(session, []).options);
  } catch (error) {
    post(channel, `Error: ${String(error)}`);
  }
}

const { Guilds, GuildMessages, MessageContent } = GatewayIntentBits;
const client = new Client({
  intents: [Guilds, GuildMessages, MessageContent],
  rest: { api, globalRequestsPerSecond: 1e6 },
});

client.on(Events.MessageCreate, ({ id, author, channel, content }) => {
  if (author.bot) return;
  if (channel.isThread()) return void handleCommand(channel, "pi", content);
  const text = content.replace(/^<@\d+> /, "");
  void client.rest.post(Routes.threads(channel.id, id), { body: { name: text } }).then(async () => {
    const thread = await client.channels.fetch(id);
    if (thread?.isThread()) await handleCommand(thread, "pi", text);
  });
});
client.on(Events.InteractionCreate, (interaction) => {
  if (!interaction.isChatInputCommand() || !interaction.channel?.isSendable()) return;
  const text = interaction.options.getString("prompt") ?? interaction.commandName;
  interaction.reply({ content: `> ${text}`, allowedMentions: { parse: [] } }).catch(console.error);
  void handleCommand(interaction.channel, interaction.commandName, text);
});
client.once(Events.ClientReady, () => process.send?.("ready"));

process.on("disconnect", () => process.exit());

await client.login(token);
