/** The private responses with which a command or a button is refused before it reaches a Thread. */
import { type MessageBody, privateMessage } from "./body.ts";
import { echo, inlineCode } from "./format.ts";

export const refusals = {
  notAllowed: privateMessage(
    "You are not allowed to drive this pi. Its owner can add your id to `TILLER_ALLOW_USERS`.",
  ),
  ownerOnly: privateMessage("Only the bot's owner may do that."),
  unknownCommand: privateMessage("This bot does not know that command or button. Reload Discord, and try again."),
  emptyPrompt: privateMessage("The prompt is empty. Say what pi should do."),
  notAThread: privateMessage("This is a channel, with no session of its own. Use this command in one of pi's threads."),
  noThreadsInDm: privateMessage("A DM has no threads to open. Use this command in a server."),
  alreadyArrived: privateMessage(
    "Discord reported your last command as failed, but it did arrive, so this copy was not stored. Send it once more if pi should get it twice.",
  ),
  tooSlowForModal: privateMessage("The form could not open in time. Press the button again."),
  unknownProject: (typed: string, text: string): MessageBody =>
    privateMessage(
      `No one project is called ${inlineCode(typed, 100)}. Pick one from the list that appears as you type.\n${echo(text)}`,
    ),
  ambiguousProject: (typed: string, text: string): MessageBody =>
    privateMessage(
      `More than one machine has a project called ${inlineCode(typed, 100)}. Pick one from the list that appears as you type.\n${echo(text)}`,
    ),
  tooManyOpenings: (limit: number, text: string): MessageBody =>
    privateMessage(
      `Not stored: ${limit} threads are already waiting to be opened. Send it again later.\n${echo(text)}`,
    ),
  unconfirmed: (text: string | undefined): MessageBody =>
    privateMessage(
      `The edge could not confirm this. Check \`/status\`, and send it again if it is missing.\n${echo(text)}`,
    ),
};
