/** Pure functions that say what a failed call to Discord means, and how to fix it. */
import type { DiscordRequest, DiscordResult } from "../../../edge/cli.ts";

/** The permission that each call needs, by its name in Discord's settings. */
function permissionFor(request: DiscordRequest, isInThread: boolean): string {
  switch (request.kind) {
    case "create":
      if (request.file) return "Attach Files";
      if (request.body.replyTo) return "Read Message History";
      return isInThread ? "Send Messages in Threads" : "Send Messages";
    case "start-post":
      return "Create Posts";
    case "start-thread":
      return "Create Public Threads";
    case "rename-thread":
      return "Manage Threads";
    case "react":
      return "Add Reactions";
    case "message":
    case "list-messages":
      return "Read Message History";
    default:
      return "View Channels";
  }
}

export function describeFailure(
  request: DiscordRequest,
  result: Exclude<DiscordResult, { kind: "ok" }>,
  isInThread: boolean,
): string {
  switch (result.kind) {
    case "bad-token":
      return "Discord refuses the edge's bot token: set a new DISCORD_BOT_TOKEN.";
    case "unsure":
      return `Discord did not answer the edge's "${request.kind}" call, or answered with a server error${result.cause ? ` (${result.cause})` : ""}: try again.`;
    case "limited": {
      const wait = `Discord is limiting the edge for ${Math.ceil(result.pauseMs / 1000)} s`;
      return result.isGlobal
        ? `${wait}. On Cloudflare the address is shared, and may be banned: set DISCORD_API_URL to a proxy.`
        : `${wait}: try again after that.`;
    }
    case "refused": {
      const refusal = `Discord refused the "${request.kind}" call with ${result.status}, code ${result.code}: ${result.message}.`;
      if (request.kind === "channel" && result.status === 404) return `${refusal} Check the channel's id.`;
      return result.status === 403 && "channelId" in request
        ? `${refusal} Give the bot "${permissionFor(request, isInThread)}" in that channel.`
        : refusal;
    }
  }
}
