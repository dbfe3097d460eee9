/** Reads the ways in which people and pi name a Discord thread. */

/** A link to a thread has the server's id and then the thread's, and a link to a message in it has a third id. */
const LINK = /https?:\/\/(?:(?:www|ptb|canary)\.)?discord(?:app)?\.com\/channels\/\d+\/(\d{1,20})(?:\/(\d{1,20}))?/gi;

/**
 * The ids that each link can stand for, the likelier first. A link to a message in a channel can be one to a thread's
 * first message, whose id the thread has.
 */
export function findLinks(text: string): string[][] {
  const links = [...text.matchAll(LINK)].map(([, channelId = "", messageId]) => [
    channelId,
    ...(messageId ? [messageId] : []),
  ]);
  return [...new Map(links.map((ids) => [ids.join(), ids])).values()];
}

/** Accepts an id, a mention or a link. Returns no ids for anything else. */
export function parseThread(given: string): string[] {
  const [, id] = /^\s*<?#?(\d{1,20})>?\s*$/.exec(given) ?? [];
  return id ? [id] : (findLinks(given)[0] ?? []);
}
