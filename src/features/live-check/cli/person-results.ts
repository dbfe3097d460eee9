/** Pure functions that tell from the thread's messages what became of the person's press and message. */
import { MessageType } from "discord-api-types/v10";
import { type CheckResult, failed, ok } from "../../../cli/doctor-checks.ts";
import { PRESS_TEXTS } from "../contract.ts";
import { hasBotReaction, type Message } from "./run.ts";

export interface Observed {
  readonly isPressed: boolean;
  readonly isEdited: boolean;
  readonly isFollowedUp: boolean;
  /** The first message of a person that the edge has acted on, or else the first of any person. */
  readonly written: Message | null;
  readonly isDelivered: boolean;
}

/** `answeredIds` are the messages that pi has answered, which shows their delivery even if the bot may not react. */
export function observe(messages: readonly Message[], promptId: string, answeredIds: readonly string[]): Observed {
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

export function writtenByPeople(messages: readonly Message[]): Message[] {
  return messages.filter(
    ({ author, type }) => !author.bot && (type === MessageType.Default || type === MessageType.Reply),
  );
}

export function judgePress(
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

export function judgeMessage(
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
