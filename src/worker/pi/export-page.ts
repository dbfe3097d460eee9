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

const ENCODED_SESSION = /(?<=<script id="session-data"[^>]*>)([A-Za-z\d+/=]+)(?=<\/script>)/;
/** The supervisor hides the secrets, and serves no other thread while it works on one batch. */
const BATCH_LENGTH = 256 * 1024;

export async function exportPage(
  session: AgentSession,
  hideSecrets: (text: string) => Promise<Buffer>,
): Promise<AsyncIterable<string | Buffer>> {
  // A run may add entries at any moment, so both of these are taken at once.
  const [entries, leafId] = [session.sessionManager.getEntries(), session.sessionManager.getLeafId()];
  const placeholder = randomUUID();
  // pi still gets the entries, to render the output of extensions' tools, but writes the placeholder in their place.
  const page = await exportWith(session, Object.assign([...entries], { toJSON: () => placeholder }), leafId);
  const [before = "", encoded = "", after = ""] = page.split(ENCODED_SESSION);
  const [start = "", end] = Buffer.from(encoded, "base64").toString().split(JSON.stringify(placeholder));
  if (end === undefined) throw new Error("pi's page has an unknown layout, in which secrets cannot be hidden.");

  async function* sessionJson(): AsyncIterable<Buffer> {
    let batch = `${start}[`;
    for (const [index, entry] of entries.entries()) {
      batch += (index > 0 ? "," : "") + JSON.stringify(entry);
      if (batch.length < BATCH_LENGTH) continue;
      yield await hideSecrets(batch);
      batch = "";
    }
    yield await hideSecrets(`${batch}]${end}`);
  }

  return (async function* (): AsyncIterable<string | Buffer> {
    yield await hideSecrets(before);
    yield* Readable.from(sessionJson(), { objectMode: false, encoding: "base64" });
    yield await hideSecrets(after);
  })();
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
