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
