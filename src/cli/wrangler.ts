/** Deploys the edge to Cloudflare by running wrangler. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { parse } from "smol-toml";
import * as v from "valibot";
import { edgeSettingsSchema, SetupError } from "../protocol/settings.ts";
import { loadEdge } from "./edge-bundle.ts";
import { PACKAGE_ROOT } from "../host/package-files.ts";
import type { Settings } from "./settings.ts";
import { workerEnvironment } from "./worker-process.ts";
import { ensureWrangler } from "./wrangler-install.ts";
import { writeFileAtomic } from "../host/atomic-file.ts";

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
