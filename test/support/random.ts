/** Returns a deterministic generator (xorshift) of random integers from 0 up to, but excluding, its `bound`. */
export function seeded(seed) {
  let state = Math.imul(seed ^ (seed >>> 15) ^ 0x9e3779b9, 0x2c1b3c6d) || 1;
  const below = (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * bound);
  };
  for (let round = 0; round < 4; round++) below(1);
  return below;
}
