/** Adds `tiller send`. Its module is loaded only when it runs. */
import { type Command, Option } from "commander";

export function send(program: Command): void {
  program
    .command("send")
    .description("give pi a task in a thread, or in a new thread of a channel, with any piped input as quoted material")
    .argument("[text...]", "the task (default: standard input)")
    .addOption(new Option("--thread <id>", "one of this machine's threads, by id or link").conflicts("channel"))
    .option("--channel <id>", "a channel in which this machine has a thread")
    .option("--project <name>", "the new thread's project (default: that of this machine's latest thread there)")
    .option("--key <key>", "a second send with the same key and destination stores nothing")
    .option("--no-stdin", "do not read standard input, which a script may have left open")
    .option("--wait", "print the answer, and exit with 1 if the run failed")
    .option("--json", "print the result as JSON")
    .action(async (words: string[], options: object) => (await import("./command.ts")).send(words.join(" "), options));
}
