/** Checks a person against the allow list. A DM or a fetched message carries no roles, so they are looked up. */
import * as v from "valibot";
import type { EdgeSettings } from "../../protocol/settings.ts";
import { readDiscord } from "./api/rest.ts";
import { applicationOf } from "./application.ts";
import { type Env, settingsOf } from "./env.ts";

/** Whoever may use pi has a shell on its machine, so only the application's owner and these users and roles may. */
export interface AllowList {
  readonly users: readonly string[];
  readonly roles: readonly string[];
}

/** `roles` is null if Discord did not send them. The result is then null if it depends on them. */
export function isAllowed(allowList: AllowList, userId: string, roles: readonly string[] | null): boolean | null {
  if (allowList.users.includes(userId)) return true;
  if (allowList.roles.length === 0) return false;
  return roles && roles.some((role) => allowList.roles.includes(role));
}

/** Roles are cached so that a stranger's DMs cannot use up the rate limit. A removed role counts for this long. */
const ROLES_KEPT_MS = 60_000;

const roleCache = new Map<string, { readonly at: number; readonly roles: readonly string[] }>();

export function allowListOf(settings: EdgeSettings, ownerId: string | null): AllowList {
  return { users: [...(ownerId ? [ownerId] : []), ...settings.TILLER_ALLOW_USERS], roles: settings.TILLER_ALLOW_ROLES };
}

/** `given` replaces the list of the settings. Throws if the roles are needed and Discord does not answer. */
export async function isUserAllowed(
  env: Env,
  userId: string,
  roles: readonly string[] | null,
  given?: AllowList,
): Promise<boolean> {
  const settings = settingsOf(env);
  const allowList = given ?? allowListOf(settings, (await applicationOf(env)).ownerId);
  return isAllowed(allowList, userId, roles) ?? isAllowed(allowList, userId, await rolesOf(settings, userId)) === true;
}

export async function isOwner(env: Env, userId: string): Promise<boolean> {
  return (await applicationOf(env)).ownerId === userId;
}

/** The person's roles in every server that the bot is in. Role ids are unique across servers. */
async function rolesOf(settings: EdgeSettings, userId: string): Promise<readonly string[]> {
  for (const [id, { at }] of roleCache) if (Date.now() - at > ROLES_KEPT_MS) roleCache.delete(id);
  const known = roleCache.get(userId);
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
  roleCache.set(userId, { at: Date.now(), roles });
  return roles;
}
