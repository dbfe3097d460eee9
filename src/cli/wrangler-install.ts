/** Finds or downloads wrangler. It is large and only `tiller deploy` needs it, so it is not installed with tiller. */
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import manifest from "../../package.json" with { type: "json" };
import { SetupError } from "../protocol/settings.ts";
import { PACKAGE_ROOT } from "../host/package-files.ts";
import type { Settings } from "./settings.ts";
import { workerEnvironment } from "./worker-process.ts";

const VERSION = manifest.devDependencies.wrangler;

/** Returns the path of the pinned wrangler's program: a clone's development dependency, or a copy in the home. */
export async function ensureWrangler(settings: Settings): Promise<string> {
  const versions = join(settings.TILLER_HOME, "wrangler");
  const prefix = [PACKAGE_ROOT, join(versions, VERSION)].find(hasWrangler) ?? (await download(versions, settings));
  return join(prefix, "node_modules", "wrangler", "bin", "wrangler.js");
}

function hasWrangler(prefix: string): boolean {
  const file = join(prefix, "node_modules", "wrangler", "package.json");
  return existsSync(file) && (JSON.parse(readFileSync(file, "utf8")) as { version: string }).version === VERSION;
}

/** Installs into a temporary folder and then renames it, so that an interrupted download is never used. */
async function download(versions: string, settings: Settings): Promise<string> {
  console.log(`Downloading wrangler ${VERSION} into ${versions}. Later deploys reuse it.`);
  mkdirSync(versions, { recursive: true });
  // This removes the versions that earlier releases pinned, and interrupted downloads.
  for (const name of readdirSync(versions)) rmSync(join(versions, name), { recursive: true, force: true });
  const temporary = mkdtempSync(join(versions, "download-"));
  // The user's registry and proxy may be configured in the environment.
  const npmConfig = Object.entries(process.env).filter(([name]) => name.startsWith("npm_config_"));
  const flags = ["--global=false", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  // With npm's default retries, a machine that is offline would wait for over a minute.
  const retries = ["--fetch-retries=1", "--fetch-retry-mintimeout=1000"];
  const args = ["install", "--prefix", temporary, ...flags, ...retries, `wrangler@${VERSION}`];
  const { failed, code } = await execa("npm", args, {
    cwd: temporary,
    env: { ...workerEnvironment(process.env, [settings.DISCORD_BOT_TOKEN]), ...Object.fromEntries(npmConfig) },
    extendEnv: false,
    stdio: ["ignore", "ignore", "inherit"],
    reject: false,
  });
  if (failed) {
    rmSync(temporary, { recursive: true, force: true });
    const fix = code === "ENOENT" ? "install npm" : "check the network and npm's registry setting";
    throw new SetupError(
      `wrangler ${VERSION} could not be downloaded with npm, and a deploy needs it: ${fix}, and run \`tiller deploy\` again.`,
    );
  }
  renameSync(temporary, join(versions, VERSION));
  return join(versions, VERSION);
}
