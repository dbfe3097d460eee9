/** The private reply with a preview's links, and the post that announces a server. */
import { ButtonStyle } from "discord-api-types/v10";
import {
  type Button,
  defineButtons,
  type MessageBody,
  privateMessage,
  quietMessage,
} from "../../../edge/discord/render/body.ts";
import { codeBlock, escapeLine, formatLink, formatMoment, inlineCode } from "../../../edge/discord/render/format.ts";
import { tail } from "../../../protocol/text.ts";
import type { KnownTunnel, Opened, ServerList } from "../contract.ts";

export const buttons = defineButtons({
  "open-preview": ["Open preview", ButtonStyle.Primary],
  "retry-tunnel": ["Try again", ButtonStyle.Primary],
  "accept-tunnel": ["Use the tunnel", ButtonStyle.Secondary],
  "end-preview": ["End preview", ButtonStyle.Secondary],
});

const OUTPUT_SHOWN = 500;
const OFFERS: Readonly<Record<KnownTunnel, string>> = {
  cloudflared: "gives each preview a public address, and its traffic passes through Cloudflare",
  tailscale:
    "serves each preview to the devices in your tailnet, all on one host, so they share the cookies that scripts can read",
};

function listServers(servers: ServerList): string[] {
  return servers.map(({ port, command }) => `Port ${port}: ${inlineCode(command.trim() || "?", 100)}`);
}

function openButtons(servers: ServerList, isSingle: boolean): Button[] {
  return servers.map(({ port }) => buttons["open-preview"](String(port), isSingle ? {} : { label: `Open ${port}` }));
}

export function renderServersStarted(servers: ServerList): MessageBody {
  const title = servers.length === 1 ? "**A server is listening.**" : "**Servers are listening.**";
  return {
    ...quietMessage([title, ...listServers(servers)].join("\n")),
    buttons: openButtons(servers, servers.length === 1),
  };
}

/** `port` is the one that was asked for. */
export function renderNoMatch(port: number | null, servers: ServerList): MessageBody {
  const missing = `No process of this thread listens on ${port === null ? "a port" : `port ${port}`}.`;
  if (servers.length === 0) return privateMessage(`${missing} Ask pi to start the server in the background.`);
  const lead = port === null ? "Which server do you want to open?" : `${missing} These do:`;
  return { ...privateMessage([lead, ...listServers(servers)].join("\n")), buttons: openButtons(servers, false) };
}

export function renderOpened(opened: Opened, isOwner: boolean): MessageBody {
  const { previewId, port, local, tunnel, expiresAt } = opened;
  const links = [
    ...(tunnel.kind === "open" ? [formatLink(`Open on ${hostOf(tunnel.link.url)}`, tunnel.link.url)] : []),
    formatLink("Open on the machine itself", local.url),
  ];
  const note = describeTunnel(opened, isOwner);
  const lines = [
    `**Preview of port ${port}**`,
    links.join(" · "),
    ...note.lines,
    `-# Anyone who has the link can use the app until ${formatMoment(expiresAt)}, or until its process ends.`,
  ];
  return { ...privateMessage(lines.join("\n")), buttons: [...note.buttons, buttons["end-preview"](previewId)] };
}

function hostOf(url: string): string {
  return URL.parse(url)?.hostname.replace(/[^a-z\d.:-]/g, "") ?? "the tunnel";
}

function describeTunnel({ port, tunnel, accepted }: Opened, isOwner: boolean): { lines: string[]; buttons: Button[] } {
  const accept = (name: KnownTunnel, label: string): Button => buttons["accept-tunnel"](`${port}:${name}`, { label });
  switch (tunnel.kind) {
    case "open": {
      if (!accepted) return { lines: [], buttons: [] };
      const saved =
        accepted.problem === null
          ? `\`TILLER_TUNNEL\` is now \`${accepted.name}\` in the machine's settings.`
          : `⚠ The tunnel is used only until the worker restarts: ${escapeLine(accepted.problem, 400)}`;
      return { lines: [saved], buttons: [] };
    }
    case "off": {
      const offered = isOwner ? tunnel.installed : [];
      const hint = `To open it on another device, ${isOwner ? "set" : "ask the owner to set"} \`TILLER_TUNNEL\`.`;
      const offers = offered.map((name) => `**Use ${name}** ${OFFERS[name]}.`);
      const lead =
        "To open it on another device, turn on a tunnel. The choice is saved for all threads on the machine.";
      return {
        lines: offered.length === 0 ? [hint] : [lead, ...offers],
        buttons: offered.map((name) => accept(name, `Use ${name}`)),
      };
    }
    case "starting":
    case "failed": {
      const state =
        tunnel.kind === "failed"
          ? `⚠ The tunnel did not start: ${escapeLine(tunnel.cause, 300)}`
          : "⏳ The tunnel is still starting.";
      const output = tunnel.output.trim() === "" ? [] : [codeBlock(tail(tunnel.output, OUTPUT_SHOWN))];
      const retry = accepted ? accept(accepted.name, "Try again") : buttons["retry-tunnel"](String(port));
      return { lines: [state, ...output], buttons: [retry] };
    }
  }
}
