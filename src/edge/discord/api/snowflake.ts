/** A Discord id, or snowflake, contains the time at which it was made. */

const DISCORD_EPOCH = 1_420_070_400_000;

/** The lowest id that Discord could make at that time. */
export function snowflakeAt(time: number): bigint {
  return BigInt(Math.floor(time) - DISCORD_EPOCH) << 22n;
}

export function timeOf(snowflake: string): number {
  return Number(BigInt(snowflake) >> 22n) + DISCORD_EPOCH;
}
