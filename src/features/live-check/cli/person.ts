/** Asks the person to press a button and to send a message, which a bot cannot do for them, and watches the thread. */
import { ButtonStyle } from "discord-api-types/v10";
import { failed } from "../../../cli/doctor-checks.ts";
import type { MessageBody } from "../../../edge/cli.ts";
import { describeError } from "../../../protocol/text.ts";
import { findAnswer } from "../../send/cli/api.ts";
import { judgeMessage, judgePress, observe, type Observed, writtenByPeople } from "./person-results.ts";
import {
  createRequest,
  listMessages,
  type LiveRun,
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
