/** Looks the channel up, and creates the scratch thread in it as the product creates a thread. */
import { ChannelType, RESTJSONErrorCodes } from "discord-api-types/v10";
import * as v from "valibot";
import { numericId } from "../../protocol/fields.ts";
import { confirm } from "./assumptions.ts";
import { rememberScratch } from "./clean-up.ts";
import { createRequest, messageSchema, quiet } from "./messages.ts";
import type { LiveRun } from "./run.ts";

const TEXT_TYPES = [ChannelType.GuildText, ChannelType.GuildAnnouncement];
const FORUM_TYPES = [ChannelType.GuildForum, ChannelType.GuildMedia];
const NAME = "tiller live check";
const STARTER = quiet("`tiller doctor --live` is checking this bot. It cleans up when it has finished.");

const withId = v.object({ id: numericId });
const channelSchema = v.object({ type: v.number(), guild_id: v.nullish(numericId) });

export interface ScratchThread {
  readonly id: string;
  readonly link: string;
}

/** Returns null if there is no thread to go on in. */
export async function openScratchThread(run: LiveRun, channelId: string): Promise<ScratchThread | null> {
  const channel = await run.findings.check("channel", async () => {
    const { type, guild_id: guildId } = await run.relay.call({ kind: "channel", channelId }, channelSchema);
    const isForum = FORUM_TYPES.includes(type);
    confirm(
      guildId && (isForum || TEXT_TYPES.includes(type)),
      "That channel has no threads: name a text channel or a forum.",
    );
    return { guildId, isForum };
  });
  if (!channel) return null;
  await checkLookups(run, channel.guildId);
  const id = await (channel.isForum ? openPost : openFromStarter)(run, channelId);
  return id === null ? null : { id, link: `https://discord.com/channels/${channel.guildId}/${id}` };
}

async function checkLookups({ relay, findings, application }: LiveRun, guildId: string): Promise<void> {
  await findings.check("lookups", async () => {
    await relay.call({ kind: "application" }, withId);
    await relay.call({ kind: "guilds" }, v.array(withId));
    await relay.call({ kind: "roles", guildId }, v.array(withId));
    await relay.call({ kind: "member", guildId, userId: application.botId }, v.object({ roles: v.array(numericId) }));
  });
  const { ownerId: userId } = application;
  // Nothing is posted there, so the owner sees nothing.
  if (userId) await findings.check("dm", () => relay.call({ kind: "open-dm", userId }, withId));
  else findings.skip(["dm"], "Discord names no owner.");
}

function openPost({ home, relay, findings }: LiveRun, channelId: string): Promise<string | null> {
  findings.skip(["starter", "duplicate"], "A forum creates a thread and its first message together.");
  return findings.check("thread", async () => {
    const { id } = await relay.call({ kind: "start-post", channelId, name: NAME, body: STARTER }, withId);
    rememberScratch(home, { threadId: id, starter: null });
    return id;
  });
}

async function openFromStarter({ home, relay, findings }: LiveRun, channelId: string): Promise<string | null> {
  const message = await findings.check("starter", () => relay.call(createRequest(channelId, STARTER), messageSchema));
  if (!message) return null;
  const starter = { channelId, messageId: message.id };
  // Discord may create the thread even if its response is lost.
  rememberScratch(home, { threadId: message.id, starter });
  const request = { kind: "start-thread", ...starter, name: NAME } as const;
  const threadId = await findings.check("thread", async () => {
    const { id } = await relay.call(request, withId);
    rememberScratch(home, { threadId: id, starter });
    confirm(id === message.id, "The thread has another id, so tiller would lose each thread's first message.");
    return id;
  });
  if (threadId)
    await findings.check("duplicate", () =>
      relay.expectRefusal(request, RESTJSONErrorCodes.ThreadAlreadyCreatedForMessage),
    );
  return threadId;
}
