/** `/run`, which runs a skill, a prompt template or an extension's command. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { SESSION_CHOICES } from "../../protocol/core-contract.ts";
import { id, line } from "../../protocol/fields.ts";

export const contract = defineContract({
  queries: {
    /** Skills, prompt templates and extension commands. */
    commands: SESSION_CHOICES,
  },
  events: {
    /** The message `id` goes to the model as text, although it starts with `/NAME` of something that `/run` can run. */
    "command-typed": v.object({ id, name: line }),
  },
});
export const { queries, events } = contract;
