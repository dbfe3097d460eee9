/** Fetches a file that a person attached. The edge cannot, because the attachment hosts refuse Cloudflare's addresses. */
import type { Attachment } from "../../protocol/frames.ts";
import { describeNetworkError, describeSize } from "../../protocol/text.ts";

export const DOWNLOAD_LIMIT = 25 * 1024 * 1024;
const TIMEOUT_S = 60;

const TOO_LARGE = `it is over ${describeSize(DOWNLOAD_LIMIT)}. Put it on the machine, and tell pi where it is.`;

/** Yields the file's bytes. An error's message is the cause and the fix. */
export async function* readAttachment(
  { url, size }: Attachment,
  origins: readonly string[],
): AsyncIterable<Uint8Array> {
  if (!origins.includes(URL.parse(url)?.origin ?? "")) throw new Error("its link is not to an attachment host.");
  if (size > DOWNLOAD_LIMIT) throw new Error(TOO_LARGE);
  const signal = AbortSignal.timeout(TIMEOUT_S * 1000);
  try {
    // Redirects are not followed, because one could lead to a host that is not allowed.
    const response = await fetch(url, { redirect: "manual", signal });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      throw new Error(`its link answered ${response.status}, and may have expired. Attach it again.`);
    }
    let received = 0;
    for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
      received += chunk.length;
      if (received > DOWNLOAD_LIMIT) throw new Error(TOO_LARGE);
      yield chunk;
    }
  } catch (error) {
    if (signal.aborted) throw new Error(`it took over ${TIMEOUT_S} s to download. Attach it again.`, { cause: error });
    if (!(error instanceof TypeError)) throw error;
    const reason = describeNetworkError(error);
    throw new Error(`its download failed (${reason}). Check the machine's network, and attach it again.`, {
      cause: error,
    });
  }
}
