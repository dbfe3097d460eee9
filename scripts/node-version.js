/**
 * The oldest Node that pi, wrangler and Miniflare run on. This file is plain JavaScript so that an older Node can load
 * it.
 */
export const OLDEST_NODE = "22.19";

/**
 * @param {string} version
 * @returns {boolean}
 */
export function isNewEnough(version) {
  return version.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0;
}
