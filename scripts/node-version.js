/** The oldest Node that pi, wrangler and Miniflare run on. Plain JavaScript, so that older ones can load it. */
export const OLDEST_NODE = "22.19";

/**
 * @param {string} version
 * @returns {boolean}
 */
export function isNewEnough(version) {
  return version.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0;
}
