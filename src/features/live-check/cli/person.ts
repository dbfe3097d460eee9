/**
 * Asks the person to press a button and to send a message, which a bot cannot do for them, and tells from the thread's
 * messages what became of each.
 */
import { ButtonStyle, MessageType } from "discord-api-types/v10";
import { type CheckResult, failed, ok } from "../../../cli/doctor-checks.ts";
import type { MessageBody } from "../../../edge/cli.ts";
import { describeError } from "../../../protocol/text.ts";
import { findAnswer } from "../../send/cli/api.ts";
import { PRESS_TEXTS } from "../contract.ts";
import {
  createRequest,
  hasBotReaction,
  listMessages,
  type LiveRun,
  type Message,
  messageSchema,
  poll,
  printProgress,
  shortWaitMs,
  showsAnswer,
} from "./run.ts";
import type { ScratchThread } from "./scratch-thread.ts";

export async function checkPerson(run: LiveRun, thread: ScratchThread, isGatewayOn: boolean): Promise<void> {
  const { findings, interruption } = run;
  if (interruption.aborted || !findings.isConfirmed("history")) return;
  // The Gateway forwards a thread's messages only once pi has had a message there.
  const wantsMessage = isGatewayOn && findings.isConfirmed("task");
  try {
    const observed = await askAndWatch(run, thread, wantsMessage);
    const seconds = run.timeoutMs / 1000;
    const results = {
      ...judgePress(observed, seconds),
      ...(wantsMessage && judgeMessage(observed, seconds, (await run.relay.gateway()).warning)),
    };
    // After Ctrl-C, what is missing had not had its time.
    const kept = Object.entries(results).filter(([, { status }]) => status === "ok" || !interruption.aborted);
    Object.assign(findings.results, Object.fromEntries(kept));
  } catch (error) {
    if (!interruption.aborted) findings.results.button = failed(describeError(error));
  }
}

async function askAndWatch(run: LiveRun, { id, link }: ScratchThread, wantsMessage: boolean): Promise<Observed> {
  const steps = `press "Press me"${wantsMessage ? ', and send the message "ping"' : ""}`;
  const body: MessageBody = {
    content: `Please ${steps}.`,
    tone: "normal",
    buttons: [{ action: "live-check", target: "press", label: "Press me", style: ButtonStyle.Primary }],
  };
  const prompt = await run.relay.call(createRequest(id, body), messageSchema);
  printProgress(`\nOpen ${link}\nThere, ${steps}. This waits for ${run.timeoutMs / 1000} s, and Ctrl-C ends it.`);

  const read = async (): Promise<Observed & { readonly isAnswerShown: boolean }> => {
    const messages = await listMessages(run, id, id);
    const answers = new Map<string, string>();
    for (const message of wantsMessage ? writtenByPeople(messages) : []) {
      const answer = await findAnswer(run.home, id, message.id);
      if (answer) answers.set(message.id, answer);
    }
    const after = (messageId: string): typeof messages =>
      messages.filter((each) => BigInt(each.id) > BigInt(messageId));
    const isAnswerShown = [...answers].some(([messageId, answer]) => showsAnswer(after(messageId), answer));
    return { ...observe(messages, prompt.id, [...answers.keys()]), isAnswerShown };
  };
  const first = await poll(run, run.timeoutMs, read, (now) => now.isPressed && (now.isDelivered || !wantsMessage));
  // pi's answer is waited for too, because the edge sends by DM what it can no longer post in a closed thread.
  const expectsAnswer = wantsMessage && Boolean(first.written?.content);
  return poll(
    run,
    shortWaitMs(run),
    read,
    (now) => (!now.isPressed || (now.isEdited && now.isFollowedUp)) && (now.isAnswerShown || !expectsAnswer),
  );
}

interface Observed {
  readonly isPressed: boolean;
  readonly isEdited: boolean;
  readonly isFollowedUp: boolean;
  /** The first message of a person that the edge has acted on, or else the first of any person. */
  readonly written: Message | null;
  readonly isDelivered: boolean;
}

/** `answeredIds` are the messages that pi has answered, which shows their delivery even if the bot may not react. */
function observe(messages: readonly Message[], promptId: string, answeredIds: readonly string[]): Observed {
  const prompt = messages.find(({ id }) => id === promptId)?.content;
  const isDelivered = (message: Message): boolean =>
    hasBotReaction(message) ||
    answeredIds.includes(message.id) ||
    messages.some(({ author, referenced_message: repliedTo }) => author.bot && repliedTo?.id === message.id);
  const all = writtenByPeople(messages);
  const delivered = all.find(isDelivered);
  return {
    isPressed: prompt === PRESS_TEXTS.deferred || prompt === PRESS_TEXTS.edited,
    isEdited: prompt === PRESS_TEXTS.edited,
    isFollowedUp: messages.some(({ author, content }) => author.bot && content === PRESS_TEXTS.followUp),
    written: delivered ?? all[0] ?? null,
    isDelivered: delivered !== undefined,
  };
}

function writtenByPeople(messages: readonly Message[]): Message[] {
  return messages.filter(
    ({ author, type }) => !author.bot && (type === MessageType.Default || type === MessageType.Reply),
  );
}

function judgePress(
  { isPressed, isEdited, isFollowedUp }: Observed,
  seconds: number,
): { button: CheckResult; late?: CheckResult } {
  if (!isPressed)
    return {
      button: failed(
        `No press was seen in ${seconds} s. If you pressed and Discord showed a failure, the edge did not get the press or was too slow: \`tiller doctor\` checks the endpoint. A press by someone who is not allowed does not count.`,
      ),
    };
  const missing = [!isEdited && "edit", !isFollowedUp && "follow-up"].filter(Boolean);
  const late = missing.length === 0 ? ok("") : failed(`The ${missing.join(" and the ")} did not appear.`);
  return { button: ok(""), late };
}

function judgeMessage(
  { written, isDelivered }: Observed,
  seconds: number,
  gatewayWarning: string | null,
): { message: CheckResult; content?: CheckResult } {
  if (!written) return { message: failed(`Nobody wrote in the thread in ${seconds} s.`) };
  const cause = gatewayWarning ?? "Its author may not be allowed, or the Gateway may have lost its connection.";
  return {
    message: isDelivered ? ok("") : failed(`Discord has the message, and the edge did not act on it. ${cause}`),
    content:
      written.content === "" && written.attachments.length === 0
        ? failed("Discord hides it, because Message Content is off: run `tiller setup`, and restart tiller.")
        : ok(""),
  };
}
