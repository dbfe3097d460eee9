/** Creates the check's scratch thread as the product creates a thread, and removes it again. */
import { join } from "node:path";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { ChannelType, RESTJSONErrorCodes } from "discord-api-types/v10";
import * as v from "valibot";
import { type Bot, DiscordGoneError, DiscordRejectedError } from "../../../cli/bot.ts";
import { type CheckResult, failed, ok } from "../../../cli/doctor-checks.ts";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { numericId } from "../../../protocol/fields.ts";
import { describeError } from "../../../protocol/text.ts";
import { confirm } from "./assumptions.ts";
import type { Relay } from "./relay.ts";
import { createRequest, type LiveRun, messageSchema, quiet } from "./run.ts";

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

// Removes the scratch thread. A file in the home names it until then, so the next run cleans up after a killed one.

const scratchSchema = v.object({
  threadId: numericId,
  /** A forum post has none. */
  starter: v.nullable(v.object({ channelId: numericId, messageId: numericId })),
});
type Scratch = v.InferOutput<typeof scratchSchema>;

function rememberScratch(home: Home, scratch: Scratch): void {
  writeFileAtomic(scratchFile(home), JSON.stringify(scratch));
}

/** Returns null if there is nothing to clean up. Discord is called directly, which works even if the edge has failed. */
export async function cleanUp(home: Home, relay: Relay, bot: Bot): Promise<CheckResult | null> {
  if (!existsSync(scratchFile(home))) return null;
  const stored = v.safeParse(v.pipe(v.string(), v.parseJson(), scratchSchema), readFileSync(scratchFile(home), "utf8"));
  if (!stored.success) {
    rmSync(scratchFile(home));
    return null;
  }
  const { threadId, starter } = stored.output;
  const errors: unknown[] = [];
  const note = (error: unknown): void => {
    if (!(error instanceof DiscordGoneError)) errors.push(error);
  };
  // This comes first, because a post of the edge's would reopen an archived thread.
  await relay.close(threadId).catch(note);
  const wasArchived = await deleteOrArchive(bot, threadId).catch(note);
  if (starter) await bot.deleteMessage(starter.channelId, starter.messageId).catch(note);

  const mayWorkLater = errors.some((error) => !(error instanceof DiscordRejectedError));
  if (!mayWorkLater) rmSync(scratchFile(home));
  if (errors.length > 0)
    return failed(`${describeError(errors[0])} (${mayWorkLater ? "the next run tries again" : "delete it by hand"})`);
  return ok(wasArchived ? 'It is archived, because deleting it needs "Manage Threads".' : "");
}

/** Returns true if the thread could only be archived. */
async function deleteOrArchive(bot: Bot, threadId: string): Promise<boolean> {
  try {
    await bot.deleteThread(threadId);
    return false;
  } catch (error) {
    if (error instanceof DiscordGoneError || !(error instanceof DiscordRejectedError)) throw error;
    await bot.archiveThread(threadId);
    return true;
  }
}

/** The file that names the scratch thread until that has been cleaned up. */
function scratchFile(home: Home): string {
  return join(home.root, "live-check.json");
}
