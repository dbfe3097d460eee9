/** `tiller deploy`. Every step replaces what an earlier try left, and Discord is pointed at the edge last. */
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { openHome } from "../host/home.ts";
import { SetupError } from "../protocol/settings.ts";
import { endpointOf } from "./bot-requirements.ts";
import { Bot, NO_TOKEN, Refused } from "./bot.ts";
import { unreadInLocalEdge } from "./edge-data.ts";
import { healthOf } from "./health.ts";
import { newSecret } from "./join.ts";
import { runOnce } from "./lifetime.ts";
import { tell } from "./report.ts";
import { saveSettings } from "./settings-file.ts";
import { edgeOrigin, readSettings } from "./settings.ts";
import { Wrangler } from "./wrangler.ts";

export interface DeployOptions {
  readonly dryRun?: boolean;
  readonly url?: string;
  /** How long the edge may take to answer, in seconds. */
  readonly timeout: string;
}

const DRY_RUN = `This was a dry run: nothing was sent to Cloudflare or Discord. A real one also
  sets the secrets DISCORD_BOT_TOKEN and TILLER_JOIN_CODE,
  waits for the edge's /health,
  points the bot's endpoint URL at the edge, and
  prints the line that joins a machine.`;

export function deploy(options: DeployOptions): Promise<void> {
  return runOnce(async () => {
    const settings = readSettings(process.env);
    const givenUrl = ownAddress(options.url, settings.TILLER_EDGE_URL);
    if (!/^\d+$/.test(options.timeout)) throw new SetupError("--timeout must be a number of seconds, such as 120.");
    const home = openHome(settings.TILLER_HOME);
    const folder = join(home.root, "deploy");
    if (options.dryRun) {
      await new Wrangler(folder, settings).deploy(true);
      console.log(DRY_RUN);
      return 0;
    }

    const { DISCORD_BOT_TOKEN: token } = settings;
    if (!token) throw new SetupError(NO_TOKEN);
    const unread = unreadInLocalEdge(home);
    if (unread > 0) {
      throw new SetupError(
        `This machine's own edge has messages that pi has not read (${unread}), and they cannot move: run \`tiller start\` until they are read, then deploy.`,
      );
    }
    const bot = new Bot(settings);
    const { name, publicKey } = await bot.application();

    // Discord tests the endpoint before any machine has made the edge look its key up.
    const wrangler = new Wrangler(folder, { ...settings, DISCORD_PUBLIC_KEY: publicKey });
    const deployedUrl = await wrangler.deploy(false);
    const url = givenUrl ?? deployedUrl;
    if (url === null)
      throw new SetupError("The Worker has no workers.dev address: give it one, or name its own with --url.");
    const code = newSecret();
    await wrangler.setSecrets({ DISCORD_BOT_TOKEN: token, TILLER_JOIN_CODE: code });
    console.log(`\nWaiting for ${url}/health…`);
    await awaitHealth(url, Date.now() + Number(options.timeout) * 1000);
    tell("ok", `The edge is up at ${url}.`);

    await bot.change({ interactions_endpoint_url: endpointOf(url) }).catch((error: unknown) => {
      if (!(error instanceof Refused)) throw error;
      throw new SetupError(`${error.message} for ${endpointOf(url)}: wait a minute, and run \`tiller deploy\` again.`);
    });
    tell("ok", `Discord sends ${name}'s commands there.`);
    saveSettings(home.settings, { TILLER_EDGE_URL: url });
    console.log(
      `\nJoin a machine with this line, which works once. Machines that have joined stay joined, and /machine pair gives more lines.\n\n  tiller worker --edge ${url} --code ${code}\n`,
    );
    return 0;
  });
}

/** A domain of the user's own is kept from one deploy to the next: machines have joined the edge by that name. */
function ownAddress(given: string | undefined, saved: string | undefined): string | null {
  if (given !== undefined) return edgeOrigin(given);
  return saved === undefined || edgeOrigin(saved).endsWith(".workers.dev") ? null : edgeOrigin(saved);
}

/** A new address, and new secrets, take a while to reach all of Cloudflare. */
async function awaitHealth(url: string, until: number): Promise<void> {
  for (let waitMs = 250; ; waitMs = Math.min(2 * waitMs, 4_000)) {
    const health = await healthOf(url);
    if (health.kind === "up") return;
    if (Date.now() >= until) {
      const cause = health.kind === "silent" ? `${url} does not answer.` : health.sentence;
      throw new SetupError(`The edge is not up, and Discord was left as it was. ${cause} Run \`tiller deploy\` again.`);
    }
    await pause(waitMs);
  }
}
