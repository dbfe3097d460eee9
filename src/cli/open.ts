/** `tiller open [THREAD]`: hands a thread's session off to pi's terminal UI. */
import { existsSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { autocomplete, isCancel } from "@clack/prompts";
import { requestHandoff } from "../host/handoff.ts";
import { type Home, openHome, sessionFile } from "../host/home.ts";
import { listRecords, readRecord } from "../host/workspace-records.ts";
import { SetupError } from "../protocol/settings.ts";
import { parseChannelId } from "./channel-id.ts";
import { runOnce } from "./lifecycle.ts";
import { readSettings } from "./settings.ts";
import { workerEnvironment } from "./worker-process.ts";

const NOT_A_THREAD =
  "That is no thread's id or link: use Copy Link on the thread, or run `tiller open` alone for a list.";

export function open(thread: string | undefined, piArguments: readonly string[]): Promise<void> {
  return runOnce(async () => {
    const settings = readSettings(process.env);
    const home = openHome(settings.TILLER_HOME);
    const threadId = thread === undefined ? await chooseThread(home) : parseChannelId(thread, NOT_A_THREAD);
    if (threadId === null) return 0;
    if (!readRecord(home, threadId)) {
      throw new SetupError(
        `Thread ${threadId} is not on this machine: run \`tiller open\` for those that are, or use /status there to see its machine.`,
      );
    }
    const endHandoff = await requestHandoff(home, threadId, () =>
      console.error("Waiting for the thread's run to end. Use /stop there to end it now."),
    );
    if (!endHandoff) throw new SetupError("That thread is open in another terminal: close it there first.");
    try {
      const record = readRecord(home, threadId);
      const session = record?.session ?? null;
      if (!record || session === null || !existsSync(sessionFile(home, threadId, session))) {
        throw new SetupError("That thread has no history yet, or was cleared: send it a message first.");
      }
      if (record.project.sandbox) console.error("In pi's terminal, commands run outside the project's sandbox.");
      const { runInTerminal } = await import("../worker/terminal-main.ts");
      const env = workerEnvironment(process.env, [settings.DISCORD_BOT_TOKEN, settings.TILLER_JOIN_CODE]);
      // The terminal sends these signals to pi too. This process ignores them, because the hand-off must last until pi
      // exits.
      for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => {});
      const code = await runInTerminal({ home, threadId, record, session, env, piArguments });
      // pi's last line suggests `pi --session`, with which the thread would not know that the terminal has its session.
      if (process.stdout.isTTY)
        console.error(
          `The thread has its session back. To continue here, use \`tiller open ${threadId}\`, not pi itself.`,
        );
      return code;
    } finally {
      endHandoff();
    }
  });
}

/** Lets the user pick a thread. Without a terminal, it prints the list and returns null. */
async function chooseThread(home: Home): Promise<string | null> {
  const options = listRecords(home)
    .filter(({ record }) => record.session !== null)
    .map(({ threadId, usedAt, record }) => ({
      value: threadId,
      label: stripVTControlCharacters(record.title).replace(/\p{Cc}/gu, " "),
      hint: `${record.project.name}, ${new Date(usedAt).toLocaleString()}`,
    }));
  if (options.length === 0) throw new SetupError("This machine has no threads yet: start one in Discord first.");
  if (!process.stdin.isTTY) {
    for (const { value, label, hint } of options) console.log(`${value}\t${label}\t${hint}`);
    return null;
  }
  const chosen = await autocomplete({ message: "Which thread?", options, maxItems: 12 });
  return isCancel(chosen) ? null : chosen;
}
