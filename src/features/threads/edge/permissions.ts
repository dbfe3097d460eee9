/** Which channels a person can read. Discord does not tell a bot that, so it is computed from roles and overwrites. */
import { PermissionFlagsBits } from "discord-api-types/v10";
import * as v from "valibot";
import { readDiscord } from "../../../edge/discord/api/rest.ts";
import type { Interaction } from "../../../edge/discord/interactions/interaction.ts";
import type { EdgeSettings } from "../../../protocol/settings.ts";

const { Administrator, ManageThreads, ReadMessageHistory, ViewChannel } = PermissionFlagsBits;
const READ = ViewChannel | ReadMessageHistory;

const bits = v.pipe(v.string(), v.digits());
const guildSchema = v.object({
  id: v.string(),
  owner_id: v.string(),
  roles: v.array(v.object({ id: v.string(), permissions: bits })),
});
const overwriteSchema = v.object({ id: v.string(), allow: bits, deny: bits });
const channelsSchema = v.array(
  v.object({ id: v.string(), permission_overwrites: v.nullish(v.array(overwriteSchema), []) }),
);

/** With `all-threads`, the person also sees the private threads of which they are not a member. */
type Access = "public-threads" | "all-threads";

/** By channel id. A channel that the person cannot read has no entry. */
export type ChannelAccess = Readonly<Partial<Record<string, Access>>>;

interface Member {
  readonly userId: string;
  readonly roles: readonly string[];
}

/** The role of everyone has the server's id. Its overwrite applies first, then those of all other roles, then the member's. */
export function accessTo(
  guild: v.InferOutput<typeof guildSchema>,
  overwrites: readonly v.InferOutput<typeof overwriteSchema>[],
  { userId, roles }: Member,
): Access | null {
  const union = (values: readonly string[]): bigint => values.reduce((all, each) => all | BigInt(each), 0n);
  const own = guild.roles.filter(({ id }) => id === guild.id || roles.includes(id));
  let permissions = union(own.map((role) => role.permissions));
  if (guild.owner_id === userId || permissions & Administrator) return "all-threads";
  for (const ids of [[guild.id], roles.filter((id) => id !== guild.id), [userId]]) {
    const applying = overwrites.filter(({ id }) => ids.includes(id));
    permissions &= ~union(applying.map(({ deny }) => deny));
    permissions |= union(applying.map(({ allow }) => allow));
  }
  if ((permissions & READ) !== READ) return null;
  return permissions & ManageThreads ? "all-threads" : "public-threads";
}

/** Covers every server that the bot is in. Nothing is cached, so a change counts at once. Throws if Discord does not answer. */
export async function fetchChannelAccess(settings: EdgeSettings, interaction: Interaction): Promise<ChannelAccess> {
  const guilds = await readDiscord(settings, { kind: "guilds" }, v.array(v.object({ id: v.string() })));
  const entries = await Promise.all((guilds ?? []).map(({ id }) => fetchInGuild(settings, id, interaction)));
  return Object.fromEntries(entries.flat());
}

async function fetchInGuild(
  settings: EdgeSettings,
  guildId: string,
  { person: { id: userId }, roles: sent, parentId }: Interaction,
): Promise<[string, Access][]> {
  const [guild, channels] = await Promise.all([
    readDiscord(settings, { kind: "guild", guildId }, guildSchema),
    readDiscord(settings, { kind: "guild-channels", guildId }, channelsSchema),
  ]);
  if (!guild || !channels) return [];
  // An interaction has the person's roles only for the server in which it was used.
  const member =
    sent && channels.some(({ id }) => id === parentId)
      ? { roles: sent }
      : await readDiscord(settings, { kind: "member", guildId, userId }, v.object({ roles: v.array(v.string()) }));
  if (!member) return [];
  return channels.flatMap(({ id, permission_overwrites: overwrites }): [string, Access][] => {
    const access = accessTo(guild, overwrites, { userId, roles: member.roles });
    return access ? [[id, access]] : [];
  });
}
