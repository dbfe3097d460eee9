// Reads a release's fixtures. Stored messages go stale after a day, so every recorded time is moved to the present.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { attachmentUrl } from "../../src/playground/discord/files.ts";
import { ROOT } from "../support/program.ts";
import { writeObject } from "./object-files.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");
const DISCORD_EPOCH = 1_420_070_400_000;
const HOUR_MS = 60 * 60_000;

/** The commits that have fixtures. */
export const RELEASES = readdirSync(FIXTURES).filter((name) => /^[\da-f]+$/.test(name));

/** The name under which a release stores what belongs to a path, such as a project's snapshots. */
export const hashOfPath = (path) => createHash("sha256").update(path).digest("hex").slice(0, 16);

/** Returns a function that moves every time and snowflake in a text, if it lies within an hour of the recording. */
function shifter({ startedAt, endedAt }, ageMs) {
  const shiftMs = Date.now() - ageMs - endedAt;
  const isRecorded = (time) => time > startedAt - HOUR_MS && time < endedAt + HOUR_MS;
  return (text) =>
    text.replace(/(?<!\d)(?:(\d{13})|(\d{19,20})|(\d{4}-\d\d-\d\dT[\d:.]+Z))(?!\d)/g, (all, ms, snowflake, iso) => {
      const time = ms ? Number(ms) : iso ? Date.parse(iso) : Number(BigInt(snowflake) >> 22n) + DISCORD_EPOCH;
      if (!isRecorded(time)) return all;
      if (snowflake) return String(BigInt(snowflake) + (BigInt(shiftMs) << 22n));
      return ms ? String(time + shiftMs) : new Date(time + shiftMs).toISOString();
    });
}

/** The recording as if it had ended `ageMs` ago on this harness. */
export function openRecording(commit, harness, ageMs) {
  const folder = join(FIXTURES, commit);
  const { world } = harness.discord;
  const shift = shifter(JSON.parse(readFileSync(join(folder, "recording.json"), "utf8")), ageMs);
  const values = {
    home: harness.home,
    root: harness.root,
    modules: join(ROOT, "node_modules"),
    discord: new URL(harness.discord.url).host,
    edge: "edge.invalid",
    publicKey: world.publicKey,
  };
  const read = (path) =>
    shift(readFileSync(join(folder, path), "utf8"))
      .replace(/http:\/\/\{\{discord\}\}\/attachments\/(\d+)\/([^?]+)\?ex=\w+&hm=\w+/g, (_, id, name) =>
        attachmentUrl(world, { id, name }),
      )
      .replace(/\{\{(\w+)\}\}/g, (_, name) => values[name])
      .replace(/\{\{hash (.*?)\}\}/g, (_, hashed) => hashOfPath(hashed));
  return {
    json: (path) => JSON.parse(read(path)),
    lines: (path) =>
      read(path)
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    /** The files in one of the recording's folders, by their paths within it. */
    files(name) {
      const paths = readdirSync(join(folder, name), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => relative(join(folder, name), join(entry.parentPath, entry.name)));
      return Object.fromEntries(paths.map((path) => [shift(path), read(join(name, path))]));
    },
  };
}

/** Writes the recorded Durable Objects into a home. */
export function restoreEdge(home, recording) {
  const alarms = recording.lines("alarms.jsonl");
  for (const [name, rows] of Map.groupBy(recording.lines("storage.jsonl"), (row) => row.name))
    writeObject(home, rows[0].class, name, { rows, alarm: alarms.find((each) => each.name === name)?.alarm });
}

/** Puts the recorded server, attachments, channels and messages into Discord's stand-in. */
export function restoreDiscord(world, recording) {
  world.channels.clear();
  for (const { server, general, attachment, channel, message } of recording.lines("discord.jsonl")) {
    if (server) {
      Object.assign(world, server);
      Object.assign(world.general, { id: general });
      for (const user of [world.owner, world.bot]) world.members.set(user.id, user);
    }
    if (attachment) world.attachments.set(attachment.id, { ...attachment, bytes: Buffer.from(attachment.text) });
    if (channel) {
      const restored = channel.id === world.general.id ? world.general : {};
      world.channels.set(
        channel.id,
        Object.assign(restored, channel, {
          messages: [],
          denied: new Set(channel.denied),
          members: new Set(),
          tags: [],
        }),
      );
    }
    if (message) {
      const { messages } = world.channels.get(message.channelId);
      if (!world.members.has(message.author.id)) world.members.set(message.author.id, message.author);
      messages.push({
        ...message,
        author: world.members.get(message.author.id),
        reactions: new Set(message.reactions),
        files: message.files.map((id) => world.attachments.get(id)),
        replyTo: messages.find(({ id }) => id === message.replyTo) ?? null,
      });
    }
  }
}
