import { execFileSync } from "node:child_process";
import { createReadStream, mkdirSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ChannelType } from "discord-api-types/v10";
import { startDiscord } from "../../src/playground/discord/server.ts";
import { startModel } from "../../src/playground/model.ts";
import { makeScratch, echoScript, QUICK_LIMITS } from "./basics.ts";
import { startHooks } from "./hooks.ts";
import { ChannelDriver } from "./channel-driver.ts";
import { Watch } from "./watch.ts";

/** Starts what surrounds the product: Discord's stand-in, a scripted model, a hook extension and a scratch folder. */
export async function startHarness({ limits = QUICK_LIMITS, withHooks = true, heartbeatMs = 41_250 } = {}) {
  const scratch = makeScratch();
  const watch = new Watch();
  const harness = { ...scratch, watch, script: echoScript, proposalScript: () => ({ text: "Proposed" }), requests: [] };
  const discord = await startDiscord(limits);
  // On a loaded machine, a workerd that has just started can miss Discord's 3 s.
  discord.client.deadlineMs = 10_000;
  discord.gateway.heartbeatMs = heartbeatMs;
  discord.world.on("change", watch.changed);
  const model = await startModel((request) => {
    // `/diff` asks for the texts of its forms at a time of its own, which must not disturb a test's script.
    if (/Write the (commit message|pull request) for the diff/.test(request.raw))
      return harness.proposalScript(request);
    harness.requests?.push(request);
    watch.changed();
    return harness.script(request);
  });
  model.configure(scratch.agentDir);
  const hooks = withHooks ? await startHooks(scratch.agentDir, watch) : null;

  const pipes = join(scratch.root, "pipes");
  mkdirSync(pipes);

  return Object.assign(harness, {
    discord,
    hooks,
    model,
    general: new ChannelDriver(harness, discord.world.general),
    /** A channel remembers its last project, so a test that picks one uses a channel of its own. */
    newChannel: () => new ChannelDriver(harness, discord.world.addChannel("a channel")),
    /** A thread that exists already, and in which the bot has not spoken. */
    newThread: () =>
      new ChannelDriver(
        harness,
        discord.world.addChannel("a thread", { type: ChannelType.PublicThread, parentId: discord.world.general.id }),
      ),
    /** The user's messages in the model's latest request. */
    modelSaw: () =>
      harness.requests
        .at(-1)
        .messages.filter(({ role }) => role === "user")
        .map(({ text }) => text),
    /** The folder through which `longCommand` is controlled. A sandboxed project needs it in `sandboxWrite`. */
    pipes,
    /**
     * A prompt whose command runs until `finish` is called. `started` returns the pids of its shell and a child. Those
     * from inside bubblewrap name other processes outside it.
     */
    longCommand(name, child = "sleep 600", folder = pipes) {
      const [up, down] = ["up", "down"].map((end) => join(folder, `${name}.${end}`));
      execFileSync("mkfifo", [up, down]);
      return {
        prompt: `$ ${child} & echo $$ $! > "${up}"; cat "${down}"; kill $!`,
        async started() {
          for await (const line of createInterface(createReadStream(up))) return line.split(" ").map(Number);
        },
        finish: () => writeFile(down, "finished"),
      };
    },
    async dispose() {
      await Promise.all([discord.stop(), model.stop(), hooks?.stop()]);
      rmSync(scratch.root, { recursive: true, force: true });
    },
  });
}
