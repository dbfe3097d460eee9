/** The schema with which the server validates the page's requests. */
import * as v from "valibot";
import { type Action, SWITCHES } from "./view.ts";

export const MESSAGE_LIMIT = 2_000;

const channelId = v.string();
const onMessage = { channelId, messageId: v.string() };
const onCommand = { channelId, name: v.string(), values: v.record(v.string(), v.string()) };
const file = v.object({ name: v.pipe(v.string(), v.nonEmpty("A file needs a name.")), base64: v.string() });

export const actionSchema: v.GenericSchema<Action> = v.variant("kind", [
  v.object({
    kind: v.literal("say"),
    channelId,
    text: v.string(),
    files: v.pipe(v.array(file), v.maxLength(10, "A message can have at most 10 files: send the rest in another.")),
    replyTo: v.nullable(v.string()),
  }),
  v.object({ kind: v.literal("command"), ...onCommand, file: v.nullable(file) }),
  v.object({ kind: v.literal("suggest"), ...onCommand, focused: v.string() }),
  v.object({ kind: v.literal("press"), ...onMessage, componentId: v.string(), value: v.nullable(v.string()) }),
  v.object({
    kind: v.literal("edit"),
    ...onMessage,
    text: v.pipe(v.string(), v.maxLength(MESSAGE_LIMIT, "A message can have at most 2,000 characters: shorten it.")),
  }),
  v.object({ kind: v.literal("react"), ...onMessage, emoji: v.pipe(v.string(), v.emoji()) }),
  v.object({ kind: v.picklist(["delete", "ask"]), ...onMessage }),
  v.object({ kind: v.literal("submit"), formId: v.string(), values: v.record(v.string(), v.string()) }),
  v.object({ kind: v.literal("deliver") }),
  v.object({ kind: v.literal("switch"), which: v.picklist(SWITCHES) }),
]);
