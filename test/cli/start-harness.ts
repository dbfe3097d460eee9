// What start.test.ts and start.slow.ts share.
import { after } from "node:test";
import { tiller } from "../support/program.ts";
import { startHarness } from "../support/harness.ts";
import { writeFiles } from "../support/repo.ts";
import { SANDBOX_IF_USABLE } from "../support/sandbox.ts";

export const harness = await startHarness();
after(() => harness.dispose());
export const { botToken } = harness.discord.world;
export const env = {
  ...harness.env,
  DISCORD_BOT_TOKEN: botToken,
  DISCORD_API_URL: harness.discord.url,
  TILLER_HOME: harness.home,
  TILLER_PORT: "0",
  ...SANDBOX_IF_USABLE,
};

export async function start(more = {}, folder = harness.folder) {
  writeFiles(harness.home, {
    "settings.json": JSON.stringify({ projects: [{ path: harness.folder, sandboxWrite: [harness.pipes] }] }),
  });
  const program = tiller(["start", folder], { ...env, ...more });
  const [, url] = await program.prints(/listens on (\S+)\./);
  harness.discord.client.endpoint = `${url}/interactions`;
  return Object.assign(program, { health: `${url}/health` });
}
