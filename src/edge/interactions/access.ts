import type { EdgeSettings } from "../../protocol/settings.ts";
import type { Interaction } from "./interaction.ts";

/** pi is a shell on someone's machine: only the application's owner, and those who are named, may drive it. */
export function isAllowed(
  { person, roles }: Pick<Interaction, "person" | "roles">,
  settings: EdgeSettings,
  ownerId: string | null,
): boolean {
  return (
    person.id === ownerId ||
    settings.TILLER_ALLOW_USERS.includes(person.id) ||
    roles.some((role) => settings.TILLER_ALLOW_ROLES.includes(role))
  );
}
