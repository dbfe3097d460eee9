/**
 * pi's HTML export as a stream, with secrets hidden. The page holds the whole session in base64, where no secret would be
 * found, and pi makes several copies of it in memory. So pi writes the page without the entries, and they are added here.
 */
import { randomUUID } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import type { AgentSession, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { FilteredContent } from "../../../worker/feature-api/session.ts";
import { hideInEach } from "../../../worker/secrets/scan.ts";
import { replaceSpans, type Span } from "../../../worker/secrets/spans.ts";

const ENCODED_SESSION = /(?<=<script id="session-data"[^>]*>)([A-Za-z\d+/=]+)(?=<\/script>)/;
/** Entries are searched in batches of about this length, because each search is a call of the supervisor. */
const BATCH_LENGTH = 256 * 1024;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
/** What comes before the bytes of an image, or before a provider's signature. Neither is text. */
const BINARY_FIELD = /("type":"image",("mimeType":"[^"]*",)?"data"|"(thinking|thought|text)Signature"):$/;

export async function exportPage(session: AgentSession): Promise<FilteredContent> {
  // A run may add entries at any moment, so both of these are taken at once.
  const [entries, leafId] = [session.sessionManager.getEntries(), session.sessionManager.getLeafId()];
  const placeholder = randomUUID();
  // pi still gets the entries, to render the output of extensions' tools, but writes the placeholder in their place.
  const page = await exportWith(session, Object.assign([...entries], { toJSON: () => placeholder }), leafId);
  const [before = "", encoded = "", after = ""] = page.split(ENCODED_SESSION);
  const [start = "", end] = Buffer.from(encoded, "base64").toString().split(JSON.stringify(placeholder));
  if (end === undefined) throw new Error("pi's page has an unknown layout, in which secrets cannot be hidden.");

  let hasHidden = false;
  const hide = async (json: string): Promise<Buffer> => {
    const hidden = await hideInJson(json);
    hasHidden ||= hidden !== json;
    return Buffer.from(hidden);
  };

  async function* sessionJson(): AsyncIterable<Buffer> {
    let batch = `${start}[`;
    for (const [index, entry] of entries.entries()) {
      batch += (index > 0 ? "," : "") + JSON.stringify(entry);
      if (batch.length < BATCH_LENGTH) continue;
      yield await hide(batch);
      batch = "";
    }
    yield await hide(`${batch}]${end}`);
  }

  // The rest of the page is pi's template and scripts, which have nothing of the session.
  async function* content(): AsyncIterable<string | Buffer> {
    yield before;
    yield* Readable.from(sessionJson(), { objectMode: false, encoding: "base64" });
    yield after;
  }
  return { content: content(), hasHidden: () => hasHidden };
}

/** Each string is searched as its reader will see it, without escapes, and the JSON around it stays valid. */
async function hideInJson(json: string): Promise<string> {
  const literals = [...json.matchAll(JSON_STRING)].filter(
    ({ 0: literal, index }) => literal.length > 7 && !BINARY_FIELD.test(json.slice(Math.max(0, index - 80), index)),
  );
  const texts = literals.map(([literal]) => JSON.parse(literal) as string);
  const hidden = await hideInEach(texts);
  let next = 0;
  const spans = literals.map(({ 0: literal, index }): Span => [index, index + literal.length]);
  return replaceSpans(json, spans, (literal) =>
    hidden[next] === texts[next++] ? literal : JSON.stringify(hidden[next - 1]),
  );
}

async function exportWith(
  session: AgentSession,
  entries: readonly SessionEntry[],
  leafId: string | null,
): Promise<string> {
  const sessionManager: unknown = Object.create(session.sessionManager, {
    getEntries: { value: () => entries },
    getLeafId: { value: () => leafId },
  });
  const view = Object.create(session, { sessionManager: { value: sessionManager } }) as AgentSession;
  // pi can only export to a file. That file may contain secrets, so it is written to a private folder and removed.
  const folder = await mkdtemp(join(tmpdir(), "tiller-export-"));
  try {
    return await readFile(await view.exportToHtml(join(folder, "session.html")), "utf8");
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
