/** A thread's session files and attachments, on their way between machines. Each line of a file keeps its number. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { type Home, sessionFile } from "../../../host/home.ts";
import { entriesOf, inspect } from "../../../host/paths.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import type { Manifest } from "./manifest.ts";
import type { Sized } from "./transfer.ts";

/** The fields by which pi and tiller link and classify entries. They must arrive unchanged. */
const STRUCTURAL = /^(id|type|role|api|provider|model|customType|toolName)$|(Id|Signature)$/;

export function listSessions(home: Home, threadId: string): number[] {
  return entriesOf(home.sessions).flatMap(({ name }) => {
    const [, owner, session] = /^(\d+)-(\d+)\.jsonl$/.exec(name) ?? [];
    return owner === threadId ? Number(session) : [];
  });
}

export function journalFile(home: Home, threadId: string): string {
  return join(home.journals, `${threadId}.jsonl`);
}

/** Each attachment is in a folder that is named after its id. */
export function listAttachments(home: Home, threadId: string): Manifest["attachments"] {
  const root = join(home.files, threadId);
  return entriesOf(root)
    .filter((entry) => entry.isDirectory() && /^\d+$/.test(entry.name))
    .flatMap(({ name: id }) =>
      entriesOf(join(root, id)).flatMap((entry): Manifest["attachments"] => (entry.isFile() ? [[id, entry.name]] : [])),
    );
}

export function measureHistory(home: Home, threadId: string): Sized[] {
  const total = (files: readonly string[]): number => files.reduce((sum, file) => sum + (inspect(file)?.size ?? 0), 0);
  return [
    ["its history", total(listSessions(home, threadId).map((session) => sessionFile(home, threadId, session)))],
    ["its attachments", total(listAttachments(home, threadId).map((each) => join(home.files, threadId, ...each)))],
  ];
}

/**
 * Gives a line at a time, so that the supervisor serves other threads while each is written. A line that is not JSON is
 * passed to `change` as a string.
 */
async function* rewrite(file: string, change: (entry: unknown) => unknown): AsyncIterable<string> {
  const bytes = await readFile(file);
  for (let start = 0; start < bytes.length;) {
    const newline = bytes.indexOf("\n", start);
    const end = newline < 0 ? bytes.length : newline;
    yield rewriteLine(bytes.toString("utf8", start, end), change) + (newline < 0 ? "" : "\n");
    start = end + 1;
  }
}

function rewriteLine(line: string, change: (entry: unknown) => unknown): string {
  try {
    return JSON.stringify(change(JSON.parse(line)));
  } catch {
    return String(change(line));
  }
}

/** Within a tool call's arguments, the model has chosen the names of the fields, so none of them is structural. */
export function withoutSecrets(value: unknown, isArgument: boolean = false): unknown {
  if (typeof value === "string") return redact(value);
  if (Array.isArray(value)) return value.map((each) => withoutSecrets(each, isArgument));
  if (typeof value !== "object" || value === null) return value;
  if (!isArgument && Reflect.get(value, "type") === "image") return value;
  const hidden = Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      !isArgument && STRUCTURAL.test(key) && typeof inner === "string"
        ? inner
        : withoutSecrets(inner, isArgument || key === "arguments"),
    ]),
  );
  if (hidden.thinking === Reflect.get(value, "thinking")) return hidden;
  return { ...hidden, thinkingSignature: signatureAfterHiding(hidden.thinkingSignature) };
}

const reasoningItemSchema = v.pipe(v.string(), v.parseJson(), v.looseObject({ type: v.literal("reasoning") }));

/**
 * A provider refuses reasoning that no longer matches its signature, so that is dropped. For OpenAI's Responses API, pi
 * stores the whole reasoning item there. It must stay, because that API refuses the tool calls that follow without it.
 */
function signatureAfterHiding(signature: unknown): string | undefined {
  const item = v.safeParse(reasoningItemSchema, signature);
  if (!item.success) return undefined;
  const { summary, content } = item.output;
  return JSON.stringify({ ...item.output, summary: withoutSecrets(summary), content: withoutSecrets(content) });
}

export function exportSession(file: string): AsyncIterable<string> {
  return rewrite(file, (entry) => withoutSecrets(entry));
}

/** pi's terminal works in the header's folder. A replay would upload the file that a sent file's `copy` names. */
export function importSession(file: string, folder: string): AsyncIterable<string> {
  return rewrite(file, (value) => {
    if (typeof value !== "object" || value === null) return value;
    const entry = value as { type?: unknown; data?: unknown; message?: { details?: unknown } };
    for (const sent of [entry.data, entry.message?.details].map(Object))
      if (typeof sent.copy === "string" && "size" in sent) sent.copy = "";
    return entry.type === "session" ? { ...entry, cwd: folder } : entry;
  });
}
