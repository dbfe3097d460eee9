// What the tests of `tiller doctor --live` share.
import assert from "node:assert/strict";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { tiller } from "../../support/program.ts";

/** Starts the check in a channel of its own. `seconds` is its `--timeout`. */
export function startCheck(
  system,
  { channel = system.newChannel().channel, seconds = 60, env = {}, json = true } = {},
) {
  const { world } = system.discord;
  const args = ["doctor", "--live", "--channel", channel.id, "--timeout", String(seconds), ...(json ? ["--json"] : [])];
  const program = tiller(args, { ...envOf(system), ...env });
  const check = {
    program,
    channel,
    get thread() {
      const found = [...world.channels.values()].findLast(({ parentId }) => parentId === channel.id);
      return found && new ChannelDriver(system, found);
    },
    /** Does what the terminal asks for, if it asks before it ends. */
    async obey({ presses = true, writes = true, by = world.owner } = {}) {
      const [asked] = await program.prints(/There, press .*/).catch(() => []);
      if (!asked) return check;
      const { thread } = check;
      if (writes && asked.includes("ping")) thread.write("ping", { by });
      // A press that gets no response is what some tests are about.
      if (presses) await thread.press(await thread.shows(/^Please press/), "Press me", by).catch(() => {});
      return check;
    },
    /** Waits for the end. `failed` has each failure's message by name, and `skipped` the names that were not tried. */
    async report() {
      const code = await program.ended;
      const { output } = program;
      assert.ok(output.includes('{\n  "ok"'), output);
      const text = output.slice(output.indexOf('{\n  "ok"'));
      const report = JSON.parse(text);
      assert.ok(!output.includes(world.botToken) && !output.includes(system.token), output);
      assert.doesNotMatch(text, /\d{15}|127\.0\.0\.1|tiller-test-/);
      assert.equal(code, report.interrupted ? 130 : report.ok ? 0 : 1);
      const having = (wanted) => report.checks.filter(({ status }) => status === wanted);
      const failed = Object.fromEntries(having("failed").map(({ name, message }) => [name, message]));
      return { ...report, failed, skipped: having("skipped").map(({ name }) => name) };
    },
  };
  return check;
}

export function envOf({ env, home, discord }) {
  return { ...env, TILLER_HOME: home, DISCORD_BOT_TOKEN: discord.world.botToken, DISCORD_API_URL: discord.url };
}

export async function runCheck(system, options = {}) {
  const check = await startCheck(system, options).obey(options);
  return { ...(await check.report()), thread: check.thread, channel: check.channel };
}

export function assertFailures({ failed }, expected) {
  assert.deepEqual(Object.keys(failed), Object.keys(expected), JSON.stringify(failed));
  for (const [name, pattern] of Object.entries(expected)) assert.match(failed[name], pattern);
}

export function assertCleanedUp({ channel, thread }) {
  assert.deepEqual(channel.messages, []);
  if (thread) assert.equal(thread.channel.state, "archived");
}
