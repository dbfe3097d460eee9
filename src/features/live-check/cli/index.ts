/** Adds `--live` to `tiller doctor`. Its module is loaded only when it runs. */
import type { Command } from "commander";
import type { LiveOptions } from "./command.ts";

export function liveCheck(program: Command): void {
  program.commands
    .find((command) => command.name() === "doctor")
    ?.option("--live", "try Discord, the edge and your model in a scratch thread, and print a report")
    .option("--channel <id>", "with --live: the channel for that thread, as an id or a link (default: ask)")
    .option("--timeout <seconds>", "with --live: how long to wait for the model, and for you (default: 90)")
    .action(async (options: LiveOptions, command: Command) => {
      if (options.live) return (await import("./command.ts")).liveCheck(options);
      if ((options.channel ?? options.timeout) !== undefined)
        command.error("error: --channel and --timeout need --live");
      return (await import("../../../cli/doctor.ts")).doctor(options);
    });
}
