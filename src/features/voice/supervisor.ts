/** Transcribes a voice message with an OpenAI-compatible server. This runs in the supervisor, so pi never has the key. */
import { buffer } from "node:stream/consumers";
import * as v from "valibot";
import { useProxyAgent } from "../../host/proxy.ts";
import { createEvent } from "../../protocol/events.ts";
import type { Attachment } from "../../protocol/frames.ts";
import { describeError, describeNetworkError } from "../../protocol/text.ts";
import { defineSupervisorFeature } from "../../worker/feature-api/supervisor.ts";
import { readAttachment } from "../../worker/session/attachment-download.ts";
import { describeProviderError } from "../../worker/session/endings.ts";
import type { TranscriptionSettings } from "../../worker/supervisor/ipc.ts";
import { contract, events } from "./contract.ts";

const TIMEOUT_MINUTES = 5;

/** `cause` completes the receipt's "Failed: ". */
interface Transcript {
  readonly text: string;
  readonly cause?: string;
}

export const voice = defineSupervisorFeature(contract, {
  requests: {
    transcribe: async ({ id, file }, { config }) => [
      createEvent(events.transcript, { id, ...(await transcribe(file, config.transcription, config.fileOrigins)) }),
    ],
  },
});

const NOT_CONFIGURED =
  "this machine cannot transcribe voice messages. Set TILLER_TRANSCRIBE_URL to an OpenAI-compatible server and restart tiller, or press Edit to type it.";

const responseSchema = v.pipe(v.string(), v.parseJson(), v.object({ text: v.pipe(v.string(), v.trim()) }));

/** It never rejects. */
export async function transcribe(
  file: Attachment,
  settings: TranscriptionSettings | undefined,
  origins: readonly string[],
): Promise<Transcript> {
  if (!settings) return { text: "", cause: NOT_CONFIGURED };
  try {
    await useProxyAgent();
    const audio = await buffer(readAttachment(file, origins));
    return { text: await requestTranscript(new File([audio], "voice.ogg", { type: "audio/ogg" }), settings) };
  } catch (error) {
    return { text: "", cause: `it was not transcribed: ${describeError(error)}` };
  }
}

async function requestTranscript(audio: File, { url, key, model }: TranscriptionSettings): Promise<string> {
  const body = new FormData();
  body.set("file", audio);
  body.set("model", model);
  const signal = AbortSignal.timeout(TIMEOUT_MINUTES * 60_000);
  const headers: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {};
  const [status, text] = await fetch(`${url}/audio/transcriptions`, {
    method: "POST",
    headers,
    body,
    signal,
    redirect: "manual",
  })
    .then(async (response) => [response.status, await response.text()] as const)
    .catch((error: unknown) => {
      const what = signal.aborted
        ? `took over ${TIMEOUT_MINUTES} minutes`
        : `did not answer (${describeNetworkError(error)})`;
      throw new Error(`the server ${what}. Check that it runs at TILLER_TRANSCRIBE_URL, and press Run.`);
    });
  if (status !== 200)
    throw new Error(`the server answered ${status}. ${fixFor(status)} ${describeProviderError(text)}`.trim());
  const parsed = v.safeParse(responseSchema, text);
  if (!parsed.success) throw new Error(`the server's answer has no transcript. ${fixFor(404)}`);
  if (!hasSpeech(parsed.output.text))
    throw new Error("no words were heard. Record it again, or press Edit to type it.");
  return parsed.output.text;
}

/** Whisper describes silence, music and noise in brackets of some kind, or between asterisks or notes. */
const SOUND = /\p{Ps}[^\p{Pe}]*\p{Pe}|<[^>]*>|\*+[^*]+\*+|[♪♫♬🎵🎶][^♪♫♬🎵🎶]+[♪♫♬🎵🎶]/gu;
/** What Whisper is known to make up for silence, having learnt from subtitles. None of it is an order. */
const INVENTED =
  /^(?:you|blank audio|silence|no speech(?: detected)?|inaudible|thank(?:s| you) for watching|продолжение следует|ご視聴ありがとうございました|(?:subtitle|untertitel|sous titr|subtítulos|sottotitoli|legendas).* amara org.*)$/iu;

export function hasSpeech(transcript: string): boolean {
  const words = transcript.replace(SOUND, " ").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words.length > 0 && !INVENTED.test(words.join(" "));
}

function fixFor(status: number): string {
  if (status === 401 || status === 403) return "Check TILLER_TRANSCRIBE_KEY.";
  if (status === 429 || status >= 500) return "Press Run to try again.";
  return "Check that TILLER_TRANSCRIBE_URL is its base URL, which often ends in /v1, and that it has TILLER_TRANSCRIBE_MODEL and takes Ogg Opus.";
}
