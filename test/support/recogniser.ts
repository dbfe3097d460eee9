// Importing this starts a stand-in for a speech recogniser, on loopback.
import { after } from "node:test";
import { listen } from "../../src/playground/loopback.ts";

export const TRANSCRIBE_KEY = "speech-key-0123456789abcdef";

/** A recording's bytes are its words, unless a test replaces `respond`. */
export const recogniser = { requests: [], respond: (words) => Response.json({ text: words }) };
const speech = await listen(async (request) => {
  const form = await request.formData();
  const { url, headers } = request;
  recogniser.requests.push({
    path: new URL(url).pathname,
    model: form.get("model"),
    auth: headers.get("authorization"),
  });
  return recogniser.respond(await form.get("file").text());
});
after(() => speech.stop());

/** The option of `useSystem` that makes the worker use this recogniser. */
export const transcription = { url: `${speech.url}/v1`, key: TRANSCRIBE_KEY, model: "tiny" };

/** Sends a voice message. */
export function speak(thread, words) {
  const files = [{ name: "voice-message.ogg", bytes: Buffer.from(words) }];
  return thread.write("", { files, extra: { flags: 8192 } });
}
