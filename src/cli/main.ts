/** The `tiller` program. Each command is loaded only when it is run, so that `--help` answers at once. */
import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };

const FOLDERS = "the projects' folders (default: those in the settings, else this one)";

const program = new Command("tiller").description(manifest.description).version(manifest.version);

program
  .command("start")
  .description("run edge and worker on this machine; with no bot token, the playground")
  .argument("[dirs...]", FOLDERS)
  .action(async (dirs: string[]) => (await import("./start.ts")).start(dirs));

program
  .command("worker")
  .description("serve a deployed edge")
  .option("--edge <url>", "the edge's address, which is remembered")
  .option("--code <code>", "a join code, needed once")
  .argument("[dirs...]", FOLDERS)
  .action(async (dirs: string[], options: object) => (await import("./worker.ts")).worker(dirs, options));

program
  .command("open")
  .description("continue a thread's session in pi's terminal")
  .argument("[thread]", "its id or link (default: choose from a list)")
  .argument("[pi-arguments...]", "after --, passed on to pi")
  .action(async (thread: string | undefined, rest: string[]) => (await import("./open.ts")).open(thread, rest));

await program.parseAsync();
