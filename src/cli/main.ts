/** The `tiller` program. Each command is loaded only when it is run, so that `--help` answers at once. */
import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };

const FOLDER = "the folder that pi works in";

const program = new Command("tiller").description(manifest.description).version(manifest.version);

program
  .command("start")
  .description("run edge and worker on this machine; with no DISCORD_BOT_TOKEN, the playground")
  .argument("[dir]", `${FOLDER} (default: this one, or a scratch folder in the playground)`)
  .action(async (dir?: string) => (await import("./start.ts")).start(dir));

program
  .command("worker")
  .description("serve a deployed edge; the first time, set TILLER_JOIN_CODE")
  .requiredOption("--edge <url>", "the edge's address")
  .argument("[dir]", `${FOLDER} (default: this one)`)
  .action(async (dir: string | undefined, options: { edge: string }) =>
    (await import("./worker.ts")).worker(dir, options),
  );

await program.parseAsync();
