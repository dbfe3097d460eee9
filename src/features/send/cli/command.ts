/** `tiller send (--thread ID | --channel ID) [--project NAME] [--key KEY] [--no-stdin] [--wait] [--json] TEXT` */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { parseChannelId } from "../../../cli/channel-id.ts";
import { EdgeClient } from "../../../cli/edge-client.ts";
import { EdgeUnavailableError } from "../../../cli/join.ts";
import { runOnce } from "../../../cli/lifecycle.ts";
import { useProxy } from "../../../cli/proxy.ts";
import { readSettings } from "../../../cli/settings.ts";
import { type Home, openHome, secretFilesOf } from "../../../host/home.ts";
import { piFolder } from "../../../host/paths.ts";
import { SetupError } from "../../../protocol/settings.ts";
import { describeSize, head, HIDDEN, tail } from "../../../protocol/text.ts";
import { findGitLayout } from "../../../worker/git/layout.ts";
import { registerSecrets, registerValues } from "../../../worker/secrets/known.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import { ProjectSecrets, registerSecretFiles } from "../../../worker/secrets/sources.ts";
import { KEY_LIMIT, type SendRequest, SENT_TEXT_LIMIT, type SentMessage, sentMessageSchema } from "../contract.ts";
import { findAnswer } from "./api.ts";

const INPUT_BYTES_LIMIT = 20 * 1024 * 1024;
const INPUT_HINT_MS = 3_000;
const SEND_ATTEMPTS = 3;
/** Without `--wait`, the command waits this long to learn the id of the thread that it opens. */
const OPENING_MS = 5_000;
const LONGEST_POLL_MS = 3_000;

interface SendOptions {
  readonly thread?: string;
  readonly channel?: string;
  readonly project?: string;
  readonly key?: string;
  readonly stdin?: boolean;
  readonly wait?: boolean;
  readonly json?: boolean;
}

export function send(text: string, options: SendOptions): Promise<void> {
  return runOnce(async () => {
    const { thread, channel, project = null, key = randomUUID(), stdin = true, wait, json } = options;
    const channelId = parseChannelId(
      thread ?? channel ?? "",
      "Say where to send it, with --thread or --channel and an id or a link.",
    );
    if (key === "" || key.length > KEY_LIMIT) throw new SetupError(`--key must have 1 to ${KEY_LIMIT} characters.`);
    const home = openHome(readSettings(process.env).TILLER_HOME);
    const edge = new EdgeClient(home);
    await useProxy();
    const [task = "", input = ""] = clean(home, [text, stdin ? await readInput() : ""]);
    const content = contentOf(task, input);
    const stored = await store(edge, { ...content, key, channelId, isThread: thread !== undefined, project });
    const deadline = Date.now() + OPENING_MS;
    const sent = await poll(edge, stored, ({ threadId }) => !wait && (threadId !== null || Date.now() > deadline));
    const { id, threadId, outcome } = sent;
    const answer = wait && threadId !== null ? redact(await findAnswer(home, threadId, id)) : null;
    const hasFailed = outcome !== null && outcome.kind !== "done";
    const cause = hasFailed ? outcome.cause || "it was stopped." : null;
    const where = threadId === null ? "a new thread" : `thread ${threadId}`;
    if (json)
      console.log(
        JSON.stringify({
          id,
          thread: threadId,
          repeat: stored.isRepeat,
          status: outcome?.kind ?? "stored",
          cause,
          answer,
        }),
      );
    else if (answer) console.log(stripVTControlCharacters(answer));
    else if (!wait && !hasFailed)
      console.log(
        stored.isRepeat ? `That key was used before, in ${where}, so nothing more was stored.` : `Stored, in ${where}.`,
      );
    if (cause) console.error(`The task did not succeed: ${stripVTControlCharacters(cause)}`);
    return hasFailed ? 1 : 0;
  });
}

/** A slow command cannot be told from a pipe that was merely left open, so this never gives up, and says why it waits. */
async function readInput(): Promise<string> {
  if (process.stdin.isTTY) return "";
  const chunks: Buffer[] = [];
  let size = 0;
  const hint = setTimeout(
    () => console.error("Nothing is sent until standard input ends. If nothing is piped in, add --no-stdin."),
    INPUT_HINT_MS,
  );
  process.stdin.once("end", () => clearTimeout(hint));
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    clearTimeout(hint);
    if ((size += chunk.length) > INPUT_BYTES_LIMIT)
      throw new SetupError(
        `The input is over ${describeSize(INPUT_BYTES_LIMIT)}: save it to a file, and give pi its path.`,
      );
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** The text is stored on the edge and shown in Discord, so the secrets that this machine knows are hidden in it. */
function clean(home: Home, texts: readonly string[]): string[] {
  registerSecrets(Object.entries(process.env));
  registerSecretFiles(secretFilesOf(home, piFolder()));
  // What is piped in was usually printed by a command in the repository, which reads its env files.
  const folder = process.cwd();
  if (findGitLayout(folder))
    registerValues(
      new ProjectSecrets({ project: { folder }, folder, worktree: null }, home.root).read(true),
      "project",
    );
  const plain = texts.map((text) => stripVTControlCharacters(text).trim());
  const hidden = plain.map(redact);
  if (hidden.some((text, index) => text !== plain[index]))
    console.error(
      `pi gets ${HIDDEN} in place of what looks like a secret. If it needs one, give it the path of a file.`,
    );
  return hidden;
}

/** Without a text, the input is the task. Of a long input, pi gets the start and the end, where errors usually are. */
function contentOf(text: string, input: string): Pick<SendRequest, "text" | "input"> {
  const task = text || input;
  if (task === "") throw new SetupError('Say what pi should do, as in: tiller send --thread ID "run the tests"');
  if (task.length > SENT_TEXT_LIMIT)
    throw new SetupError(
      `The task is over ${SENT_TEXT_LIMIT} characters: give a short one as an argument, and pipe the rest in.`,
    );
  if (text === "" || input.length <= SENT_TEXT_LIMIT) return { text: task, input: text && input };
  console.error(`The input is over ${SENT_TEXT_LIMIT} characters, so its middle is left out.`);
  return { text, input: `${head(input, SENT_TEXT_LIMIT / 5)}\n[… left out …]\n${tail(input, SENT_TEXT_LIMIT * 0.79)}` };
}

/** The key makes it safe to repeat a request whose response was lost. */
async function store(edge: EdgeClient, request: SendRequest): Promise<SentMessage> {
  for (let attempt = 1; ; attempt++) {
    try {
      const sent = await edge.call("/messages", sentMessageSchema, request);
      return { ...sent, isRepeat: sent.isRepeat && attempt === 1 };
    } catch (error) {
      if (!(error instanceof EdgeUnavailableError)) throw error;
      if (attempt === SEND_ATTEMPTS)
        throw new SetupError(
          `${error.message} The message may not be stored. To send it at most once, add --key ${request.key}`,
        );
      await sleep(250 * attempt);
    }
  }
}

/** Asks until the work has ended or `isEnough`. An edge that restarts meanwhile is waited for. */
async function poll(
  edge: EdgeClient,
  first: SentMessage,
  isEnough: (sent: SentMessage) => boolean,
): Promise<SentMessage> {
  let sent = first;
  let hasWarned = false;
  for (let delay = 100; !sent.outcome && !isEnough(sent); delay = Math.min(delay * 1.3, LONGEST_POLL_MS)) {
    await sleep(delay);
    try {
      sent = await edge.call(`/messages/${sent.id}`, sentMessageSchema);
    } catch (error) {
      if (!(error instanceof EdgeUnavailableError)) throw error;
      if (!hasWarned) console.error(`${error.message} The message is stored, and this keeps waiting.`);
      hasWarned = true;
    }
  }
  return sent;
}
