/**
 * What the machine remembers of a thread in case the edge forgets: the Thread's latest checkpoint, and the ids of the
 * messages that pi is done with. pi's session file does not have the commands, nor the messages from before `/clear`.
 */
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import {
  type Checkpoint,
  checkpointSchema,
  type DoneMessage,
  doneMessageSchema,
  IDS_REMEMBERED,
} from "../../protocol/events.ts";

/** A longer journal is rewritten with only the lines that still count. */
const LINE_LIMIT = 4 * IDS_REMEMBERED;

const lineSchema = v.pipe(v.string(), v.parseJson(), v.union([doneMessageSchema, checkpointSchema]));

export interface Journal {
  read(): { readonly checkpoint: Checkpoint | null; readonly done: readonly DoneMessage[] };
  append(entry: Checkpoint | DoneMessage): void;
}

/** The journal only adds to pi's session file, so a line that cannot be read or written is skipped. */
export function journalOf(home: Home, threadId: string): Journal {
  const file = join(home.journals, `${threadId}.jsonl`);
  const toLine = (entry: Checkpoint | DoneMessage): string => `\n${JSON.stringify(entry)}`;
  let lineCount = 0;
  const journal: Journal = {
    read(): ReturnType<Journal["read"]> {
      const lines = attempt(() => readFileSync(file, "utf8").split("\n")) ?? [];
      const entries = lines
        .map((line) => v.safeParse(lineSchema, line))
        .flatMap((each) => (each.success ? each.output : []));
      const done = entries.filter((entry) => "id" in entry).slice(-IDS_REMEMBERED);
      const checkpoint = entries.findLast((entry) => "at" in entry) ?? null;
      const kept = checkpoint ? [...done, checkpoint] : done;
      if (lines.length > LINE_LIMIT) attempt(() => writeFileAtomic(file, kept.map(toLine).join("")));
      lineCount = lines.length > LINE_LIMIT ? kept.length : lines.length;
      attempt(() => mkdirSync(home.journals, { recursive: true, mode: 0o700 }));
      return { checkpoint, done };
    },
    append(entry): void {
      attempt(() => appendFileSync(file, toLine(entry)));
      if (++lineCount > LINE_LIMIT) journal.read();
    },
  };
  return journal;
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
