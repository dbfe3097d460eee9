/** What the bot needs at Discord: its permissions, its commands, and interactions that reach its edge. */
import { isDeepStrictEqual } from "node:util";
import { PermissionFlagsBits } from "discord-api-types/v10";
import type { Server } from "./bot.ts";
import { edgeOrigin, type Settings } from "./settings.ts";

/** The permissions that the bot needs: each one's bit, and its name in Discord's settings. */
const PERMISSIONS: readonly (readonly [bigint, string])[] = [
  [PermissionFlagsBits.ViewChannel, "View Channels"],
  [PermissionFlagsBits.SendMessages, "Send Messages"],
  [PermissionFlagsBits.SendMessagesInThreads, "Send Messages in Threads"],
  [PermissionFlagsBits.CreatePublicThreads, "Create Public Threads"],
  [PermissionFlagsBits.EmbedLinks, "Embed Links"],
  [PermissionFlagsBits.AttachFiles, "Attach Files"],
  [PermissionFlagsBits.ReadMessageHistory, "Read Message History"],
  [PermissionFlagsBits.AddReactions, "Add Reactions"],
];

export function inviteLink(applicationId: string): string {
  const permissions = PERMISSIONS.reduce((all, [bit]) => all | bit, 0n);
  return `https://discord.com/oauth2/authorize?client_id=${applicationId}&scope=bot+applications.commands&permissions=${permissions}`;
}

/**
 * Describes the problem if the bot is in no server or lacks a permission in one, and otherwise returns null. It cannot
 * see the permission overrides of single channels.
 */
export function permissionsProblem(applicationId: string, servers: readonly Server[]): string | null {
  const link = inviteLink(applicationId);
  if (servers.length === 0) return `The bot is in no server yet: invite it with ${link}`;
  const problems = servers.flatMap(({ name, permissions }) => {
    const has = (bit: bigint): boolean => (BigInt(permissions) & (bit | PermissionFlagsBits.Administrator)) !== 0n;
    const missing = PERMISSIONS.filter(([bit]) => !has(bit)).map(([, permission]) => permission);
    return missing.length === 0 ? [] : [`${missing.join(", ")} in ${JSON.stringify(name)}`];
  });
  return problems.length === 0 ? null : `The bot lacks ${problems.join("; ")}: invite it again with ${link}`;
}

/** Loads the edge's code only on demand, because `tiller start` imports this module and does not need it. */
export async function commandDefinitions(): Promise<readonly { readonly name: string }[]> {
  return (await import("../edge/cli.ts")).commandDefinitions;
}

/**
 * Compares a command definition with the one that Discord stores. Discord adds fields of its own, and omits those that
 * are false or empty.
 */
export function isRegisteredAs(expected: unknown, stored: unknown): boolean {
  if (stored === undefined) return expected === undefined || expected === false || isDeepStrictEqual(expected, []);
  if (typeof expected !== "object" || !expected || typeof stored !== "object" || !stored) return expected === stored;
  if (Array.isArray(expected) && expected.length !== (stored as unknown[]).length) return false;
  return Object.entries(expected).every(([key, value]) => isRegisteredAs(value, Reflect.get(stored, key)));
}

export function interactionsUrl(edge: string): string {
  return `${edgeOrigin(edge)}/interactions`;
}

/** Describes why interactions would not reach an edge on this machine, or returns null if no reason is visible. */
export function localEndpointProblem(endpoint: string | null, { TILLER_GATEWAY: gateway }: Settings): string | null {
  if (gateway === "off") {
    return endpoint === null
      ? "The Gateway is off and the bot has no endpoint URL, so no command can arrive: set TILLER_GATEWAY to on, or run `tiller deploy`."
      : null;
  }
  return endpoint === null
    ? null
    : `Discord sends this bot's commands to ${endpoint}: unless that leads to this machine, run \`tiller setup --local\` to remove it.`;
}
