// What start.test.ts and start.slow.ts share.
import { after } from "node:test";
import { tiller } from "../support/program.ts";
import { startHarness } from "../support/harness.ts";

export const harness = await startHarness();
after(() => harness.dispose());
export const { botToken } = harness.discord.world;
export const env = {
  ...harness.env,
  DISCORD_BOT_TOKEN: botToken,
  DISCORD_API_URL: harness.discord.url,
  TILLER_HOME: harness.home,
  TILLER_PORT: "0",
  // These tests follow a command by its pid and through pipes outside the project, both of which a sandbox hides.
  TILLER_SANDBOX: "off",
};

export async function start(more = {}, folder = harness.folder) {
  const program = tiller(["start", folder], { ...env, ...more });
  const [, url] = await program.prints(/listens on (\S+)\./);
  harness.discord.client.endpoint = `${url}/interactions`;
  return Object.assign(program, { health: `${url}/health` });
}
