import { useSystem } from "../../support/system.ts";

export const friend = { id: "42", username: "friend" };

export const system = await useSystem({
  settings: { TILLER_ALLOW_USERS: `<@11>, 12, ${friend.id}`, TILLER_ALLOW_ROLES: "<@&21>" },
});
await system.discord.gateway.connected();
