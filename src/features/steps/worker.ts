/** Reads a run's steps and remarks from pi's session file, which keeps them also after `/undo` and `/clear`. */
import { readFile } from "node:fs/promises";
import { stripVTControlCharacters } from "node:util";
import { sessionFile } from "../../host/home.ts";
import { clip, tail } from "../../protocol/text.ts";
import { defineSessionFeature } from "../../worker/feature-api/session.ts";
import { subjectOf } from "../../worker/pi/activity-reporter.ts";
import { sdk } from "../../worker/pi/sdk.ts";
import { hideInEach } from "../../worker/secrets/scan.ts";
import { messageIdOf, type SessionEntry, STEER_FIELD, textOf } from "../../worker/session/recorded-events.ts";
import { contract, type Item } from "./contract.ts";

const [TEXT_SHOWN, OUTPUT_SHOWN] = [600, 200];
/** The characters of one page. Escaping them for Discord can make a remark twice as long. */
const PAGE_ROOM = 1_800;

function startsRun(entry: SessionEntry): boolean {
  return entry.type === "message" && messageIdOf(entry.message) !== undefined && !(STEER_FIELD in entry.message);
}

/** `entries` start with the run's first. The texts are whole. */
function itemsOfRun(entries: readonly SessionEntry[]): Item[] {
  const end = entries.findIndex((entry, index) => index > 0 && startsRun(entry));
  const messages = entries
    .slice(0, end < 0 ? undefined : end)
    .flatMap((entry) => (entry.type === "message" ? entry.message : []));
  const results = new Map(
    messages.flatMap((each) => (each.role === "toolResult" ? [[each.toolCallId, each] as const] : [])),
  );
  return messages.flatMap((message): Item[] => {
    if (message.role !== "assistant") return [];
    const steps = message.content.flatMap((block): Item[] => {
      if (block.type !== "toolCall") return [];
      const result = results.get(block.id);
      const state = !result ? "unfinished" : result.isError ? "failed" : "done";
      const output = result?.isError ? stripVTControlCharacters(textOf(result)) : "";
      return [{ kind: "step", tool: block.name, subject: subjectOf(block.arguments).subject, state, output }];
    });
    const text = steps.length > 0 ? textOf(message) : "";
    return text === "" ? steps : [{ kind: "remark", text }, ...steps];
  });
}

/** Secrets are hidden before the texts are cut, because half of one could no longer be found. */
async function shorten(items: readonly Item[]): Promise<Item[]> {
  const texts = await hideInEach(
    items.flatMap((item) => (item.kind === "step" ? [item.subject, item.output] : [item.text, ""])),
  );
  return items.map((item, index) => {
    const [text, output] = [clip(texts[2 * index] ?? "", TEXT_SHOWN), tail(texts[2 * index + 1] ?? "", OUTPUT_SHOWN)];
    return item.kind === "step" ? { ...item, subject: text, output } : { ...item, text };
  });
}

function toPages(items: readonly Item[]): Item[][] {
  const pages: Item[][] = [[]];
  let room = PAGE_ROOM;
  for (const item of items) {
    const size =
      50 + (item.kind === "step" ? item.tool.length + item.subject.length + item.output.length : 2 * item.text.length);
    if (size > room) {
      pages.push([]);
      room = PAGE_ROOM;
    }
    pages.at(-1)?.push(item);
    room -= size;
  }
  return pages;
}

export const steps = defineSessionFeature(contract, {
  queries: {
    async steps({ session, entry, page: wanted }, { home, threadId }) {
      const file = await readFile(sessionFile(home, threadId, session), "utf8").catch(() => {
        throw new Error("the machine no longer has that run's session.");
      });
      // The first line of the file is its header, so an entry's number is its index.
      const items = await shorten(itemsOfRun(sdk.parseSessionEntries(file).slice(entry) as SessionEntry[]));
      const pages = toPages(items);
      const page = Math.min(wanted, pages.length - 1);
      const stepCount = items.filter(({ kind }) => kind === "step").length;
      return { items: pages[page] ?? [], page, pageCount: pages.length, stepCount };
    },
  },
});
