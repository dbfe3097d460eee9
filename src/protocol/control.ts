/** The control socket, between the Hub and a machine. */
import * as v from "valibot";
import { count, textUpTo, threadIdSchema } from "./fields.ts";

export const CHOICES_LIMIT = 25;
export const CHOICE_LIMIT = 100;

const choice = v.object({ name: textUpTo(CHOICE_LIMIT), value: textUpTo(CHOICE_LIMIT) });
export type Choice = v.InferOutput<typeof choice>;

/** What someone is typing the name of. `project` counts if the machine does not know the thread. */
const query = v.object({
  what: v.picklist(["models", "thinking", "commands", "messages", "sessions"]),
  typed: v.string(),
  threadId: threadIdSchema,
  project: v.nullable(v.string()),
});
export type Query = v.InferOutput<typeof query>;

export const hubFrameSchema = v.variant("type", [
  v.object({ type: v.literal("attach"), threads: v.array(threadIdSchema) }),
  v.object({ type: v.literal("suggest"), number: count, query }),
]);
export type HubFrame = v.InferOutput<typeof hubFrameSchema>;

export const machineFrameSchema = v.object({
  type: v.literal("choices"),
  number: count,
  choices: v.pipe(v.array(choice), v.maxLength(CHOICES_LIMIT)),
});
export type MachineFrame = v.InferOutput<typeof machineFrameSchema>;

/** Those that hold every typed word. One that is the very thing typed comes first, however many others hold it. */
export function matching<Each extends Choice>(all: readonly Each[], typed: string): Each[] {
  const sought = typed.trim().toLowerCase();
  const words = sought.split(/\s+/);
  const rank = ({ name, value }: Choice): number => {
    const names = [name, value, value.replace(/^[^/:]*[/:]/, "")].map((each) => each.toLowerCase());
    return names.includes(sought) ? 0 : names.some((each) => each.startsWith(sought)) ? 1 : 2;
  };
  return all
    .filter(({ name, value }) => words.every((word) => `${name} ${value}`.toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b));
}

/** What a value means that was not picked from the list: the one that it names exactly, or its only match. */
export function meant<Each extends Choice>(all: readonly Each[], typed: string): Each | undefined {
  const found = matching(all, typed);
  const sought = typed.trim().toLowerCase();
  const exactly = (text: string): boolean => text.toLowerCase() === sought;
  return (
    found.find(({ value }) => exactly(value)) ??
    found.find(({ name, value }) => exactly(name) || exactly(value.replace(/^[^/:]*[/:]/, ""))) ??
    (found.length === 1 ? found[0] : undefined)
  );
}
