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
  const [major = 0, minor = 0] = version.split(".").map(Number);
  const [oldestMajor = 0, oldestMinor = 0] = OLDEST_NODE.split(".").map(Number);
  return major === oldestMajor ? minor >= oldestMinor : major > oldestMajor;
}
