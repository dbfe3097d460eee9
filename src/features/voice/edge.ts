/** A voice message stays at its place in the inbox while the worker transcribes it, and is then an ordinary message. */
import { ButtonStyle } from "discord-api-types/v10";
import * as v from "valibot";
import { changeMessage } from "../../edge/conversation/edits.ts";
import { settle } from "../../edge/conversation/inbox.ts";
import type { InboxMessage, MessageContent } from "../../edge/conversation/message.ts";
import { noteHiddenText } from "../../edge/conversation/prompt.ts";
import { MessagePart } from "../../edge/conversation/state/inbox.ts";
import { defineEdgeFeature, type FeatureThread, type MessageDescription } from "../../edge/discord/feature.ts";
import { inThread } from "../../edge/discord/interactions/send.ts";
import { defineButtons, messageResponse, privateMessage } from "../../edge/discord/render/body.ts";
import { INPUT_LIMIT, textModal } from "../../edge/discord/render/controls.ts";
import { echo, formatPerson } from "../../edge/discord/render/format.ts";
import { refusals } from "../../edge/discord/render/problems.ts";
import { createPayload, type DataOf } from "../../protocol/contract.ts";
import { isUnread } from "../../protocol/message-state.ts";
import { HIDDEN } from "../../protocol/text.ts";
import { contract, events, requests } from "./contract.ts";

const buttons = defineButtons({
  transcript: ["Edit", ButtonStyle.Secondary],
});

const VOICE_NOTE = "(This was transcribed from speech, so names and code may be misspelt.)";

const HIDDEN_IN_TRANSCRIPT = "What looks like a secret is hidden, from pi too";

/** `transcribeEpoch` is that of the socket on which the message's transcript was asked for. */
const requestSchema = v.object({ transcribeEpoch: v.optional(v.number()) });

class TranscriptRequests extends MessagePart<v.InferOutput<typeof requestSchema>> {
  constructor({ inbox }: FeatureThread) {
    super(inbox, requestSchema);
  }

  set(id: string, transcribeEpoch: number | undefined): void {
    this.update(id, { transcribeEpoch });
  }
}

/** Asks once on each socket. */
function requestTranscript(thread: FeatureThread, message: InboxMessage): void {
  const { id, voice, attached } = message;
  const { epoch } = thread.connection;
  const [file, asked] = [attached?.files[0], thread.use(TranscriptRequests)];
  if (voice !== "recorded" || !file || asked.of(message).transcribeEpoch === epoch) return;
  asked.set(id, epoch);
  thread.sendFrame({ type: "feature", ...createPayload(requests.transcribe, { id, file }) });
}

function onTranscript(thread: FeatureThread, { id, text, cause }: DataOf<typeof events.transcript>): void {
  thread.use(TranscriptRequests).set(id, undefined);
  const message = thread.inbox.get(id);
  if (message?.voice !== "recorded") return;
  if (cause === undefined) thread.inbox.text.setTranscript(message, text);
  else if (isUnread(message.state)) settle(thread, message, { kind: "failed", cause });
}

/** Handles the Edit button under a transcript, and the form that it opens. */
const editTranscript = inThread("update", (thread, { kind, target: id, text }) => {
  const message = thread.inbox.get(id);
  const isForm = kind === "modal";
  if (isForm && text === "") return messageResponse(refusals.emptyPrompt);
  if (message?.voice !== "transcribed") {
    const refusal = "pi has read that already. Send the correction as a new message.";
    return messageResponse(privateMessage(`${refusal}\n${echo(isForm ? text : undefined)}`));
  }
  if (!isForm) {
    const form = {
      id: `transcript:${id}`,
      title: "Correct the transcript",
      label: "What you said",
      value: message.text,
    };
    return { kind: "modal", modal: textModal(form) };
  }
  changeMessage(thread, message, { kind: "edit", text, files: message.attached?.files ?? [] });
  return { kind: "nothing" };
});

function describeMessage({ id, author, text, voice: state }: MessageContent): MessageDescription | null {
  if (!state) return null;
  return {
    sender: `🎤 ${formatPerson(author)}`,
    note: text.includes(HIDDEN) ? HIDDEN_IN_TRANSCRIPT : undefined,
    buttons: state === "transcribed" && text.length <= INPUT_LIMIT ? [buttons.transcript(id)] : [],
    notesForPi: [VOICE_NOTE, ...noteHiddenText(text)],
  };
}

export const voice = defineEdgeFeature(contract, {
  buttons,
  onButton: { transcript: editTranscript },
  onForm: { transcript: editTranscript },
  events: { transcript: onTranscript },
  describeMessage,
  thread: {
    findAwaited: (_thread, message) => (message.voice === "recorded" ? "a voice message to be transcribed" : null),
    prepare: requestTranscript,
  },
});
