/** Lists what `/run` can run, and notices a plain message that looks like one of those. */
import { createEvent } from "../../protocol/events.ts";
import { defineSessionFeature } from "../../worker/feature-api/session.ts";
import { commandChoices, invocationKind } from "../../worker/pi/choices.ts";
import { contract, events } from "./contract.ts";

export const run = defineSessionFeature(contract, {
  queries: { commands: async (_input, { loadSession }) => commandChoices(await loadSession()) },
  beforePrompt: [
    ({ session, inform }, { id, text, isInvocation }) => {
      const name = !isInvocation && invocationKind(session, text) && /^\/(\S+)/.exec(text)?.[1];
      if (name) inform(createEvent(events["command-typed"], { id, name }));
      return undefined;
    },
  ],
});
