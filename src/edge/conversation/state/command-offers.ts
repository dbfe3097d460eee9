/** The offers to run a message that pi read as text as the command that it names. Each is deleted when it is taken. */
import * as v from "valibot";
import { attachmentsSchema } from "../message.ts";

export const commandOfferSchema = v.object({
  /** The id of the message, and its place in the thread. */
  id: v.string(),
  seq: v.number(),
  /** The command's name, without its slash. */
  name: v.string(),
  /** The whole message: the command and its arguments. */
  text: v.string(),
  attached: v.optional(attachmentsSchema),
  isPlain: v.boolean(),
});
export type CommandOffer = v.InferOutput<typeof commandOfferSchema>;
