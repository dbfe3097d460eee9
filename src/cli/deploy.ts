/**
 * `tiller deploy`. Each step overwrites what an earlier attempt left behind. Discord is pointed at the edge last, so a
 * failed deploy leaves the bot's endpoint URL unchanged.
 */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openHome } from "../host/home.ts";
import { SetupError } from "../protocol/settings.ts";
import { interactionsUrl } from "./bot-requirements.ts";
import { Bot, NO_TOKEN, DiscordRejectedError } from "./bot.ts";
import { countUnreadInLocalEdge } from "./local-edge-storage.ts";
import { fetchHealth } from "./health.ts";
import { newSecret } from "./join.ts";
import { runOnce } from "./lifecycle.ts";
import { printStatus } from "./status-line.ts";
import { saveSettings } from "./settings-file.ts";
import { edgeOrigin, readSettings } from "./settings.ts";
import { Wrangler } from "./wrangler.ts";

export interface DeployOptions {
  readonly dryRun?: boolean;
  readonly url?: string;
  /** How long to wait for the deployed edge to become healthy, in seconds. */
  readonly timeout: string;
}

const DRY_RUN_NOTE = `This was a dry run: nothing was sent to Cloudflare or Discord. A real one also
  sets the secrets DISCORD_BOT_TOKEN and TILLER_JOIN_CODE,
  waits for the edge's /health,
  points the bot's endpoint URL at the edge, and
  prints the line that joins a machine.`;

export function deploy(options: DeployOptions): Promise<void> {
  return runOnce(async () => {
    const settings = readSettings(process.env);
    const givenUrl = customDomain(options.url, settings.TILLER_EDGE_URL);
    if (!/^\d+$/.test(options.timeout)) throw new SetupError("--timeout must be a number of seconds, such as 120.");
    const home = openHome(settings.TILLER_HOME);
    const folder = join(home.root, "deploy");
    if (options.dryRun) {
      await new Wrangler(folder, settings).deploy(true);
      console.log(DRY_RUN_NOTE);
      return 0;
    }

    const { DISCORD_BOT_TOKEN: token } = settings;
    if (!token) throw new SetupError(NO_TOKEN);
    const unread = countUnreadInLocalEdge(home);
    if (unread > 0) {
      throw new SetupError(
        `This machine's own edge has messages that pi has not read (${unread}), and they cannot move: run \`tiller start\` until they are read, then deploy.`,
      );
    }
    const bot = new Bot(settings);
    const { name, publicKey } = await bot.application();

    // The edge normally fetches the public key when a machine joins. Discord verifies the endpoint before that happens,
    // so the key is deployed as a variable.
    const wrangler = new Wrangler(folder, { ...settings, DISCORD_PUBLIC_KEY: publicKey });
    const deployedUrl = await wrangler.deploy(false);
    const url = givenUrl ?? deployedUrl;
    if (url === null)
      throw new SetupError("The Worker has no workers.dev address: give it one, or name its own with --url.");
    const code = newSecret();
    await wrangler.setSecrets({ DISCORD_BOT_TOKEN: token, TILLER_JOIN_CODE: code });
    console.log(`\nWaiting for ${url}/health…`);
    await waitUntilHealthy(url, Date.now() + Number(options.timeout) * 1000);
    printStatus("ok", `The edge is up at ${url}.`);

    await bot.updateApplication({ interactions_endpoint_url: interactionsUrl(url) }).catch((error: unknown) => {
      if (!(error instanceof DiscordRejectedError)) throw error;
      throw new SetupError(
        `${error.message} for ${interactionsUrl(url)}: wait a minute, and run \`tiller deploy\` again.`,
      );
    });
    printStatus("ok", `Discord sends ${name}'s commands there.`);
    saveSettings(home.settings, { TILLER_EDGE_URL: url });
    console.log(
      `\nJoin a machine with this line, which works once. Machines that have joined stay joined, and /machine pair creates more such lines.\n\n  tiller worker --edge ${url} --code ${code}\n`,
    );
    return 0;
  });
}

/**
 * Returns the edge's custom domain, if it has one. A saved custom domain is kept from one deploy to the next, because
 * machines have joined the edge under that name.
 */
function customDomain(given: string | undefined, saved: string | undefined): string | null {
  if (given !== undefined) return edgeOrigin(given);
  return saved === undefined || edgeOrigin(saved).endsWith(".workers.dev") ? null : edgeOrigin(saved);
}

/** Polls /health, because a new address and new secrets take a while to propagate through Cloudflare. */
async function waitUntilHealthy(url: string, deadline: number): Promise<void> {
  for (let waitMs = 250; ; waitMs = Math.min(2 * waitMs, 4_000)) {
    const health = await fetchHealth(url);
    if (health.kind === "up") return;
    if (Date.now() >= deadline) {
      const cause = health.kind === "unreachable" ? `${url} does not answer.` : health.message;
      throw new SetupError(`The edge is not up, and Discord was left as it was. ${cause} Run \`tiller deploy\` again.`);
    }
    await sleep(waitMs);
  }
}
