// What start.test.ts and start.slow.ts share.
import { after } from "node:test";
import { tiller } from "../support/program.ts";
import { startStage } from "../support/stage.ts";

export const stage = await startStage();
after(() => stage.clear());
export const { botToken } = stage.discord.world;
export const env = {
  ...stage.env,
  DISCORD_BOT_TOKEN: botToken,
  DISCORD_API_URL: stage.discord.url,
  TILLER_HOME: stage.home,
  TILLER_PORT: "0",
};

export async function start(more = {}, folder = stage.folder) {
  const program = tiller(["start", folder], { ...env, ...more });
  const [, url] = await program.prints(/listens on (\S+)\./);
  stage.discord.client.endpoint = `${url}/interactions`;
  return Object.assign(program, { health: `${url}/health` });
}
