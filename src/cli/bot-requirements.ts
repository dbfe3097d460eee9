/** What the bot needs at Discord: its permissions, its commands, and interactions that reach its edge. */
import { isDeepStrictEqual } from "node:util";
import type { Server } from "./bot.ts";
import { edgeOrigin, type Settings } from "./settings.ts";

/** Each with its bit, and its name in Discord's settings. */
const PERMISSIONS: readonly (readonly [bigint, string])[] = [
  [1n << 10n, "View Channels"],
  [1n << 11n, "Send Messages"],
  [1n << 38n, "Send Messages in Threads"],
  [1n << 35n, "Create Public Threads"],
  [1n << 14n, "Embed Links"],
  [1n << 15n, "Attach Files"],
  [1n << 16n, "Read Message History"],
  [1n << 6n, "Add Reactions"],
];
const ADMINISTRATOR = 1n << 3n;

export function inviteLink(applicationId: string): string {
  const permissions = PERMISSIONS.reduce((all, [bit]) => all | bit, 0n);
  return `https://discord.com/oauth2/authorize?client_id=${applicationId}&scope=bot+applications.commands&permissions=${permissions}`;
}

/** Null if the bot is in a server, and may do its work in each. A channel's own overrides are not seen. */
export function permissionsFault(applicationId: string, servers: readonly Server[]): string | null {
  const link = inviteLink(applicationId);
  if (servers.length === 0) return `The bot is in no server yet: invite it with ${link}`;
  const lacks = servers.flatMap(({ name, permissions }) => {
    const has = (bit: bigint): boolean => (BigInt(permissions) & (bit | ADMINISTRATOR)) !== 0n;
    const lacking = PERMISSIONS.filter(([bit]) => !has(bit)).map(([, permission]) => permission);
    return lacking.length === 0 ? [] : [`${lacking.join(", ")} in ${JSON.stringify(name)}`];
  });
  return lacks.length === 0 ? null : `The bot lacks ${lacks.join("; ")}: invite it again with ${link}`;
}

/** From the edge's own source, which the CLI's types must not take in. */
export async function commandDefinitions(): Promise<readonly { readonly name: string }[]> {
  // The cast hides the path from the type checker, and esbuild still bundles the module.
  return ((await import("../edge/commands/index.ts" as string)) as { definitions: { name: string }[] }).definitions;
}

/** Discord adds fields of its own to a command, and leaves out those that are false or empty. */
export function isRegisteredAs(wanted: unknown, stored: unknown): boolean {
  if (stored === undefined) return wanted === undefined || wanted === false || isDeepStrictEqual(wanted, []);
  if (typeof wanted !== "object" || !wanted || typeof stored !== "object" || !stored) return wanted === stored;
  if (Array.isArray(wanted) && wanted.length !== (stored as unknown[]).length) return false;
  return Object.entries(wanted).every(([key, value]) => isRegisteredAs(value, Reflect.get(stored, key)));
}

export function endpointOf(edge: string): string {
  return `${edgeOrigin(edge)}/interactions`;
}

/** Null if interactions reach an edge on this machine, as far as can be told from here. */
export function localEndpointFault(endpoint: string | null, { TILLER_GATEWAY: gateway }: Settings): string | null {
  if (gateway === "off") {
    return endpoint === null
      ? "The Gateway is off and the bot has no endpoint URL, so no command can arrive: set TILLER_GATEWAY to on, or run `tiller deploy`."
      : null;
  }
  return endpoint === null
    ? null
    : `Discord sends this bot's commands to ${endpoint}: unless that leads to this machine, run \`tiller setup --local\` to remove it.`;
}
