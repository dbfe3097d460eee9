import { SetupError } from "../protocol/settings.ts";

/** Accepts an id, a channel mention, or a link to a channel, a thread or a message. Otherwise it throws `problem`. */
export function parseChannelId(given: string, problem: string): string {
  const [, id] =
    /\/channels\/[^/]+\/(?:\d+\/threads\/)?(\d+)/.exec(given) ?? /^\s*(?:<#)?(\d{1,20})>?\s*$/.exec(given) ?? [];
  if (id === undefined) throw new SetupError(problem);
  return id;
}
