/** The `tiller` program. Each command's module is loaded only when it runs, so that `--help` is fast. */
import { Command, Option } from "commander";
import * as features from "../features/cli.ts";

import manifest from "../../package.json" with { type: "json" };
import type { DeployOptions } from "./deploy.ts";
import type { LogsOptions } from "./logs.ts";
import type { ServiceOptions } from "./service.ts";

const FOLDERS = "project folders (default: those in the settings, or else the current folder)";

const program = new Command("tiller").description(manifest.description).version(manifest.version);

program
  .command("setup")
  .description("set up a Discord bot from its token")
  .argument("[dirs...]", "project folders to add to the settings")
  .option("--token-stdin", "read the token from standard input (default: DISCORD_BOT_TOKEN, the settings, or ask)")
  .option("--allow-users <ids>", "who may use the bot besides its owner")
  .option("--allow-roles <ids>", "the roles that may use the bot")
  .option("--wait", "wait for the bot to join a server (default: at a terminal)")
  .option("--no-wait", "do not wait for it")
  .option("--local", "remove the bot's endpoint URL, so that `tiller start` gets its commands")
  .action(async (dirs: string[], options: object) => (await import("./setup.ts")).setup(dirs, options));

program
  .command("start")
  .description("run the edge and the worker on this machine, or the playground if there is no bot token")
  .argument("[dirs...]", FOLDERS)
  .option("--playground", "run the playground even though there is a token")
  .action(async (dirs: string[], options: { playground?: boolean }) => {
    const [{ runUntilStopped }, { useProxy }, { readSettings }] = await Promise.all([
      import("./lifecycle.ts"),
      import("./proxy.ts"),
      import("./settings.ts"),
    ]);
    await runUntilStopped(async (defer) => {
      const settings = readSettings(process.env);
      await useProxy();
      if (options.playground || !settings.DISCORD_BOT_TOKEN)
        return (await import("../playground/launcher/start.ts")).startPlayground(settings, dirs, defer);
      return (await import("./start.ts")).start(settings, dirs, defer);
    });
  });

program
  .command("deploy")
  .description("deploy the edge to Cloudflare, and point the bot at it")
  .option("--dry-run", "check the edge's bundle and print what would be done")
  .option("--yes", "do not ask before leaving the local edge's schedules and hooks behind")
  .option("--url <url>", "the edge's address, if it is not the one on workers.dev")
  .option("--timeout <seconds>", "how long to wait for the edge to become healthy", "120")
  .action(async (options: DeployOptions) => (await import("./deploy.ts")).deploy(options));

program
  .command("worker")
  .description("run a worker for a deployed edge")
  .option("--edge <url>", "the edge's address, which is remembered")
  .option("--code <code>", "a join code, needed once")
  .argument("[dirs...]", FOLDERS)
  .action(async (dirs: string[], options: object) => (await import("./worker.ts")).worker(dirs, options));

program
  .command("open")
  .description("continue a thread's session in pi's terminal")
  .argument("[thread]", "the thread's id or link (default: choose from a list)")
  .argument("[pi-arguments...]", "arguments after -- are passed to pi")
  .action(async (thread: string | undefined, rest: string[]) => (await import("./open.ts")).open(thread, rest));

program
  .command("status")
  .description("show whether the worker runs, and its model, projects and threads")
  .option("--json", "print it as JSON")
  .option("--all", "list every idle thread, not only the latest")
  .action(async (options: object) => (await import("./status.ts")).status(options));

program
  .command("logs")
  .description("print the end of the log")
  .option("-f, --follow", "keep printing new lines")
  .option("-n, --lines <count>", "how many lines to print, or all", "100")
  .action(async (options: LogsOptions) => (await import("./logs.ts")).logs(options));

const service = program
  .command("service")
  .description("keep tiller running, as a systemd user unit or a launchd agent");

function serviceCommand(name: string, description: string): Command {
  const manager = new Option("--manager <name>", "the service manager").choices(["systemd", "launchd"]);
  const command = service
    .command(name, { isDefault: name === "install" })
    .description(description)
    .addOption(manager.default(process.platform === "darwin" ? "launchd" : "systemd"));
  if (name === "uninstall") return command;
  const run = new Option("--run <command>", "what to run (default: worker if there is a deployed edge, else start)");
  return command.argument("[dirs...]", FOLDERS).addOption(run.choices(["start", "worker"]));
}

serviceCommand("install", "install and start the service, or update it").action(
  async (dirs: string[], options: ServiceOptions) => (await import("./service.ts")).install(dirs, options),
);
serviceCommand("print", "print the service file without installing it").action(
  async (dirs: string[], options: ServiceOptions) => (await import("./service.ts")).print(dirs, options),
);
serviceCommand("uninstall", "stop and remove the service").action(async (options: ServiceOptions) =>
  (await import("./service.ts")).uninstall(options),
);

program
  .command("doctor")
  .description("check the whole setup, and print the fix for each problem")
  .option("--json", "print the results as JSON")
  .action(async (options: object) => (await import("./doctor.ts")).doctor(options));

for (const addCommands of Object.values<(program: Command) => void>(features)) addCommands(program);

await program.parseAsync();
