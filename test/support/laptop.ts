// Joins a `tiller start` of any release to the stand-ins of a harness.

export function laptopEnvironment({ env, discord, home }, port) {
  return {
    ...env,
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_DISCORD_RATE: String(discord.buckets.limits.global.calls),
    TILLER_HOME: home,
    TILLER_PORT: String(port),
  };
}

/** Waits until the program takes commands and plain messages, and returns the URL of its edge. */
export async function connectLaptop({ discord }, program, port) {
  await program.prints(/is ready/);
  const url = `http://127.0.0.1:${port}`;
  discord.client.endpoint = `${url}/interactions`;
  await discord.gateway.connected();
  return url;
}
