/** Finds pi's answer to a message in the thread's session files, so that the edge need not keep answers. */
import { createReadStream, readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as v from "valibot";
import type { Home } from "../../../host/home.ts";
import {
  endsTurn,
  isSystemMessage,
  messageIdOf,
  type SessionEntry,
  STEER_FIELD,
  textOf,
} from "../../../worker/session/recorded-events.ts";

const lineSchema = v.pipe(v.string(), v.parseJson(), v.looseObject({ type: v.literal("message") }));

/** The last answer before the next turn begins. It is empty if there is none. */
export async function findAnswer(home: Home, threadId: string, messageId: string): Promise<string> {
  const names = readdirSync(home.sessions).filter((name) => name.startsWith(`${threadId}-`) && name.endsWith(".jsonl"));
  for (const name of names) {
    let answer: string | null = null;
    for await (const line of createInterface(createReadStream(join(home.sessions, name)))) {
      const parsed = (answer !== null || line.includes(messageId)) && v.safeParse(lineSchema, line);
      if (!parsed || !parsed.success) continue;
      const entry = parsed.output as unknown as Extract<SessionEntry, { type: "message" }>;
      const { message } = entry;
      const id = messageIdOf(message);
      if (id === messageId) answer = "";
      else if (answer === null) continue;
      else if (id !== undefined && !isSystemMessage(entry) && !(STEER_FIELD in message)) break;
      else if (message.role === "assistant" && endsTurn(message)) answer = textOf(message);
    }
    if (answer !== null) return answer;
  }
  return "";
}
