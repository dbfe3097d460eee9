/** The rule of access, with the roles that a DM or a fetched message leaves out looked up. */
import * as v from "valibot";
import type { EdgeSettings } from "../../protocol/settings.ts";
import { readDiscord } from "../discord/rest.ts";
import { type Env, settingsOf } from "../env.ts";
import { applicationOf } from "../identity.ts";
import { type Allowed, isAllowed } from "./rule.ts";

/** Taking a role away takes this long to count in DMs. It keeps a stranger from spending our rate limit. */
const ROLES_KEPT_MS = 60_000;

const lookedUp = new Map<string, { readonly at: number; readonly roles: readonly string[] }>();

export function allowedBy(settings: EdgeSettings, ownerId: string | null): Allowed {
  return { users: [...(ownerId ? [ownerId] : []), ...settings.TILLER_ALLOW_USERS], roles: settings.TILLER_ALLOW_ROLES };
}

/** Throws if Discord cannot say just now. */
export async function mayDrive(env: Env, userId: string, roles: readonly string[] | null): Promise<boolean> {
  const settings = settingsOf(env);
  const allowed = allowedBy(settings, (await applicationOf(env)).ownerId);
  return isAllowed(allowed, userId, roles) ?? isAllowed(allowed, userId, await rolesOf(settings, userId)) === true;
}

export async function isOwner(env: Env, userId: string): Promise<boolean> {
  return (await applicationOf(env)).ownerId === userId;
}

/** In every server that the bot is in. A role's id is unique across them. */
async function rolesOf(settings: EdgeSettings, userId: string): Promise<readonly string[]> {
  for (const [id, { at }] of lookedUp) if (Date.now() - at > ROLES_KEPT_MS) lookedUp.delete(id);
  const known = lookedUp.get(userId);
  if (known) return known.roles;
  const roles: string[] = [];
  for (const { id } of (await readDiscord(settings, { kind: "guilds" }, v.array(v.object({ id: v.string() })))) ?? []) {
    const member = await readDiscord(
      settings,
      { kind: "member", guildId: id, userId },
      v.object({ roles: v.array(v.string()) }),
    );
    if (member) roles.push(...member.roles);
  }
  lookedUp.set(userId, { at: Date.now(), roles });
  return roles;
}
