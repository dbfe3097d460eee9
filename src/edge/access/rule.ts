/** pi is a shell on someone's machine: only the application's owner, and those who are named, may drive it. */
export interface Allowed {
  readonly users: readonly string[];
  readonly roles: readonly string[];
}

/** `roles` is null where Discord gave none. The answer is then null if it depends on them. */
export function isAllowed(allowed: Allowed, userId: string, roles: readonly string[] | null): boolean | null {
  if (allowed.users.includes(userId)) return true;
  if (allowed.roles.length === 0) return false;
  return roles && roles.some((role) => allowed.roles.includes(role));
}
