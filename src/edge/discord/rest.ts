/** Sends one request to Discord. It never retries and never throws: the caller decides what follows. */
import type { EdgeSettings } from "../../protocol/settings.ts";
import { type Body, messageData } from "../render/body.ts";
import {
  type DiscordRequest,
  type DiscordResult,
  PAGE_SIZE,
  readResponse,
  type ReplyAddress,
  type Upload,
} from "./requests.ts";

const TIMEOUT_MS = 10_000;
const USER_AGENT = "DiscordBot (https://www.npmjs.com/package/pi-tiller, 0.1.0)";

export async function callDiscord(settings: EdgeSettings, request: DiscordRequest): Promise<DiscordResult> {
  const [method, path, payload] = route(request);
  const headers = new Headers({ "user-agent": USER_AGENT });
  if (!("reply" in request)) headers.set("authorization", `Bot ${settings.DISCORD_BOT_TOKEN}`);
  if (typeof payload === "string") headers.set("content-type", "application/json");
  // Not AbortSignal.timeout: its timer cannot be cleared, and would keep the object from hibernating.
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(`${settings.DISCORD_API_URL}/v10${path}`, {
      method,
      headers,
      body: payload ?? null,
      signal: abort.signal,
    });
    return readResponse(response.status, (name) => response.headers.get(name), await response.text());
  } catch {
    return { kind: "unsure" };
  } finally {
    clearTimeout(timer);
  }
}

function route(request: DiscordRequest): [method: string, path: string, payload?: string | FormData] {
  switch (request.kind) {
    case "create": {
      const data = { ...messageData(request.body), nonce: request.nonce, enforce_nonce: true };
      const payload = request.file ? withFile(data, request.file) : JSON.stringify(data);
      return ["POST", `/channels/${request.channelId}/messages`, payload];
    }
    case "edit":
      return ["PATCH", `/channels/${request.channelId}/messages/${request.messageId}`, editPayload(request.body)];
    case "look":
      return ["GET", `/channels/${request.channelId}/messages?after=${request.after}&limit=${PAGE_SIZE}`];
    case "start-thread": {
      const payload = JSON.stringify({ name: request.name, auto_archive_duration: 10080 });
      return ["POST", `/channels/${request.channelId}/messages/${request.messageId}/threads`, payload];
    }
    case "open-dm":
      return ["POST", "/users/@me/channels", JSON.stringify({ recipient_id: request.userId })];
    case "edit-reply":
      return ["PATCH", `${webhook(request.reply)}/messages/@original`, editPayload(request.body)];
    case "delete-reply":
      return ["DELETE", `${webhook(request.reply)}/messages/@original`];
    case "follow-up":
      return ["POST", webhook(request.reply), JSON.stringify(messageData(request.body))];
    case "application":
      return ["GET", "/applications/@me"];
    case "register":
      return ["PUT", `/applications/${request.applicationId}/commands`, JSON.stringify(request.commands)];
  }
}

function webhook({ applicationId, token }: ReplyAddress): string {
  return `/webhooks/${applicationId}/${encodeURIComponent(token)}`;
}

/** Who sees a message, and whether it notifies, is fixed when it is made. */
function editPayload(body: Body): string {
  return JSON.stringify(messageData({ ...body, tone: "normal" }));
}

function withFile(data: object, file: Upload): FormData {
  const form = new FormData();
  form.set("payload_json", JSON.stringify({ ...data, attachments: [{ id: "0", filename: file.name }] }));
  form.set("files[0]", new Blob([file.text], { type: "text/plain; charset=utf-8" }), file.name);
  return form;
}
