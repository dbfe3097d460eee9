/**
 * `tiller deploy`. Each step overwrites what an earlier attempt left behind. Discord is pointed at the edge last, so a
 * failed deploy leaves the bot's endpoint URL unchanged.
 */
import { join } from "node:path";
import { confirm } from "@clack/prompts";
import { type Home, openHome } from "../host/home.ts";
import { DiscordUnavailable } from "../protocol/application.ts";
import { SetupError } from "../protocol/settings.ts";
import { fingerprintOf } from "../protocol/version.ts";
import { interactionsUrl } from "./bot-requirements.ts";
import { Bot, DiscordRejectedError, NO_TOKEN } from "./bot.ts";
import { fetchHealth } from "./health.ts";
import { newSecret } from "./join.ts";
import { runOnce } from "./lifecycle.ts";
import { countUnreadInLocalEdge, countUnsentInLocalEdge, listLeftInLocalEdge } from "./local-edge-storage.ts";
import { useProxy } from "./proxy.ts";
import { retry, type RetryOptions } from "./retry.ts";
import { saveSettings } from "./settings-file.ts";
import { edgeOrigin, readSettings } from "./settings.ts";
import { printStatus } from "./status-line.ts";
import { Wrangler } from "./wrangler.ts";

export interface DeployOptions {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly url?: string;
  /** How long to wait for the deployed edge to become healthy, in seconds. */
  readonly timeout: string;
}

const DRY_RUN_NOTE = `This was a dry run: nothing was sent to Cloudflare or Discord. A real one also
  sets the secrets DISCORD_BOT_TOKEN and TILLER_JOIN_CODE,
  waits until the edge's /health shows that it has them,
  points the bot's endpoint URL at the edge, and
  prints the line that joins a machine.`;

export function deploy(options: DeployOptions): Promise<void> {
  return runOnce(async () => {
    const settings = readSettings(process.env);
    const givenUrl = customDomain(options.url, settings.TILLER_EDGE_URL);
    if (!/^\d+$/.test(options.timeout)) throw new SetupError("--timeout must be a number of seconds, such as 120.");
    const home = openHome(settings.TILLER_HOME);
    const folder = join(home.root, "deploy");
    await useProxy();
    if (options.dryRun) {
      await new Wrangler(folder, settings).deploy(true);
      console.log(DRY_RUN_NOTE);
      return 0;
    }

    const { DISCORD_BOT_TOKEN: token } = settings;
    if (!token) throw new SetupError(NO_TOKEN);
    checkNothingWaits(home);
    // Once there is a deployed edge, the local one is out of use, and this was asked already.
    if (settings.TILLER_EDGE_URL === undefined) await confirmLeavingBehind(home, options.yes ?? false);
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
    const secrets = { DISCORD_BOT_TOKEN: token, TILLER_JOIN_CODE: code };
    await wrangler.setSecrets(secrets);
    console.log(`\nWaiting for ${url}/health…`);
    // A new address and new secrets reach Cloudflare's locations at different times, and Discord may call another one.
    const untilTimeout = (...on: RetryOptions["on"]): RetryOptions => ({
      on,
      deadline: Date.now() + Number(options.timeout) * 1000,
      maxWaitMs: 4_000,
    });
    const fingerprint = await fingerprintOf(secrets);
    await retry(() => checkIsUp(url, fingerprint), untilTimeout(SetupError));
    printStatus("ok", `The edge is up at ${url}.`);

    const setEndpoint = (): Promise<unknown> =>
      bot.updateApplication({ interactions_endpoint_url: interactionsUrl(url) });
    await retry(setEndpoint, untilTimeout(DiscordRejectedError, DiscordUnavailable)).catch((error: unknown) => {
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

function checkNothingWaits(home: Home): void {
  const [unread, unsent] = [countUnreadInLocalEdge(home), countUnsentInLocalEdge(home)];
  const waiting = [
    ...(unread > 0 ? [`messages that pi has not read (${unread})`] : []),
    ...(unsent > 0 ? [`posts that Discord does not show yet (${unsent})`] : []),
  ];
  if (waiting.length === 0) return;
  throw new SetupError(
    `This machine's own edge has ${waiting.join(" and ")}, and they cannot move: run \`tiller start\` until they are delivered, then deploy. To give them up, delete ${home.edgeData}.`,
  );
}

async function confirmLeavingBehind(home: Home, isConfirmed: boolean): Promise<void> {
  const left = listLeftInLocalEdge(home);
  if (left.length === 0) return;
  console.log("These are stored in this machine's own edge. They cannot move, and will stop running:");
  for (const line of left) printStatus("note", line);
  console.log("Keep this list, and add them again in Discord after the deploy. A hook gets a new URL and secret.");
  if (isConfirmed) return;
  if (process.stdin.isTTY && (await confirm({ message: "Deploy without them?", initialValue: false })) === true) return;
  throw new SetupError("Nothing was deployed. To deploy without them, run `tiller deploy --yes`.");
}

async function checkIsUp(url: string, secretsFingerprint: string): Promise<void> {
  const health = await fetchHealth(url);
  const notUp = (cause: string): SetupError =>
    new SetupError(`The edge is not up, and Discord was left as it was. ${cause} Run \`tiller deploy\` again.`);
  if (health.kind === "unreachable") throw notUp(`${url} does not answer.`);
  if (health.kind === "unhealthy") throw notUp(health.message);
  if (health.secretsFingerprint !== secretsFingerprint) throw notUp(`${url} does not have the new secrets.`);
}
