/** Shows an operation in its private reply. Once that can no longer be edited, its questions and its end go to a DM. */
import * as v from "valibot";
import type { OperationUpdate } from "../../hub/operations.ts";
import { timeouts } from "../../runtime/timeouts.ts";
import type { DiscordClient, DiscordRequest, DiscordResult } from "../api/requests.ts";
import { REPLY_TRUSTED_MS } from "../outbox/plan.ts";
import { renderOperation } from "../render/operation.ts";

const channelSchema = v.object({ id: v.string() });

/** Resolves with null if it should be tried again. What Discord refuses for good is given up. */
export async function showOperation(discord: DiscordClient, update: OperationUpdate): Promise<true | null> {
  const { id, userId, reply, view, revision, machine } = update;
  const call = (request: DiscordRequest): Promise<DiscordResult> => new Promise((done) => discord.call(request, done));
  const body = renderOperation(id, machine, view);
  const age = Date.now() - reply.at;
  if (age < REPLY_TRUSTED_MS) {
    const result = await call({ kind: "edit-reply", reply, body });
    if (result.kind === "ok") return true;
    // An edit can reach Discord before the response that creates the reply.
    if (isTemporary(result) || age < timeouts.replyCreationMs) return null;
  }
  if (view.state === "running" && !view.question && !view.link) return true;
  const opened = await call({ kind: "open-dm", userId });
  if (opened.kind !== "ok" || !v.is(channelSchema, opened.json)) return isTemporary(opened) ? null : true;
  const nonce = `op.${BigInt(id).toString(36)}.${revision.toString(36)}`;
  return isTemporary(await call({ kind: "create", channelId: opened.json.id, body, nonce, file: undefined }))
    ? null
    : true;
}

function isTemporary({ kind }: DiscordResult): boolean {
  return kind === "unsure" || kind === "limited";
}
