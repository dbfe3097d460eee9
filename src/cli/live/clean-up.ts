/** Removes the scratch thread. A file in the home names it until then, so the next run cleans up after a killed one. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import { numericId } from "../../protocol/fields.ts";
import { describeError } from "../../protocol/text.ts";
import { type Bot, DiscordGoneError, DiscordRejectedError } from "../bot.ts";
import { type CheckResult, failed, ok } from "../doctor-checks.ts";
import type { Relay } from "./relay.ts";

const scratchSchema = v.object({
  threadId: numericId,
  /** A forum post has none. */
  starter: v.nullable(v.object({ channelId: numericId, messageId: numericId })),
});
type Scratch = v.InferOutput<typeof scratchSchema>;

export function rememberScratch(home: Home, scratch: Scratch): void {
  writeFileAtomic(home.liveCheck, JSON.stringify(scratch));
}

/** Returns null if there is nothing to clean up. Discord is called directly, which works even if the edge has failed. */
export async function cleanUp(home: Home, relay: Relay, bot: Bot): Promise<CheckResult | null> {
  if (!existsSync(home.liveCheck)) return null;
  const stored = v.safeParse(v.pipe(v.string(), v.parseJson(), scratchSchema), readFileSync(home.liveCheck, "utf8"));
  if (!stored.success) {
    rmSync(home.liveCheck);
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
  if (!mayWorkLater) rmSync(home.liveCheck);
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
