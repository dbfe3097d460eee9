/** Deploys the edge to Cloudflare by running wrangler. */
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa, execaNode } from "execa";
import { parse } from "smol-toml";
import * as v from "valibot";
import manifest from "../../package.json" with { type: "json" };
import { writeFileAtomic } from "../host/atomic-file.ts";
import { PACKAGE_ROOT } from "../host/package-files.ts";
import { edgeSettingsSchema, SetupError } from "../protocol/settings.ts";
import { loadEdge } from "./edge-bundle.ts";
import type { Settings } from "./settings.ts";
import { workerEnvironment } from "./worker-process.ts";

export interface Secrets {
  readonly DISCORD_BOT_TOKEN: string;
  readonly TILLER_JOIN_CODE: string;
}

const deployedSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ type: v.literal("deploy"), targets: v.array(v.string()) }),
);

/** Returns the edge's settings that have a value, without the secrets. */
function varsOf(settings: Settings): Record<string, string> {
  const keys = Object.keys(edgeSettingsSchema.entries) as (keyof typeof edgeSettingsSchema.entries)[];
  const plainKeys = keys.filter((key) => key !== "DISCORD_BOT_TOKEN" && key !== "TILLER_JOIN_CODE");
  return Object.fromEntries(
    plainKeys.map((key) => [key, String(settings[key] ?? "")] as const).filter(([, value]) => value),
  );
}

export class Wrangler {
  readonly #folder: string;
  readonly #settings: Settings;

  /**
   * wrangler runs in `folder`, because it writes next to its configuration and an installed package may be read-only.
   */
  constructor(folder: string, settings: Settings) {
    this.#folder = folder;
    this.#settings = settings;
  }

  /** Returns the address of the Cloudflare Worker, or null if it has none. */
  async deploy(isDryRun: boolean): Promise<string | null> {
    const config = {
      ...parse(readFileSync(join(PACKAGE_ROOT, "wrangler.toml"), "utf8")),
      name: this.#settings.TILLER_EDGE_NAME,
      main: "edge.js",
      no_bundle: true,
      minify: undefined,
      vars: varsOf(this.#settings),
    };
    writeFileAtomic(join(this.#folder, "wrangler.json"), `${JSON.stringify(config, null, 2)}\n`);
    writeFileAtomic(join(this.#folder, config.main), (await loadEdge()).script);
    const outputFile = join(this.#folder, "output.jsonl");
    rmSync(outputFile, { force: true });
    await this.#run(["deploy", ...(isDryRun ? ["--dry-run"] : [])], { env: { WRANGLER_OUTPUT_FILE_PATH: outputFile } });
    const lines = existsSync(outputFile) ? readFileSync(outputFile, "utf8").split("\n") : [];
    const targets = lines
      .map((line) => v.safeParse(deployedSchema, line))
      .flatMap((each) => (each.success ? each.output.targets : []));
    return targets.find((target) => target.startsWith("https://")) ?? null;
  }

  /** Secrets are passed on standard input, so that they never appear in a file, an argument or the environment. */
  async setSecrets(secrets: Secrets): Promise<void> {
    await this.#run(["secret", "bulk"], { input: JSON.stringify(secrets) });
  }

  async #run(args: readonly string[], { env, input }: { env?: NodeJS.ProcessEnv; input?: string }): Promise<void> {
    const program = await ensureWrangler(this.#settings);
    const { failed } = await execaNode(program, [...args, "--config", "wrangler.json"], {
      cwd: this.#folder,
      env: { ...workerEnvironment(process.env, [this.#settings.DISCORD_BOT_TOKEN]), ...env },
      extendEnv: false,
      nodeOptions: [],
      ipc: false,
      // At a terminal, wrangler logs in through the browser and asks which account to use.
      ...(input === undefined ? { stdin: "inherit" } : { input }),
      stdout: "inherit",
      stderr: "inherit",
      reject: false,
    });
    if (failed) {
      throw new SetupError(
        `\`wrangler ${args.join(" ")}\` failed: fix what it printed above, and run \`tiller deploy\` again. With no terminal it needs CLOUDFLARE_API_TOKEN.`,
      );
    }
  }
}

// Finds or downloads wrangler. It is large and only `tiller deploy` needs it, so it is not installed with tiller.

const VERSION = manifest.devDependencies.wrangler;

/** Returns the path of the pinned wrangler's program: a clone's development dependency, or a copy in the home. */
async function ensureWrangler(settings: Settings): Promise<string> {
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
