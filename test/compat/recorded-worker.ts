// Plays the users and the worker of a recording against a running edge, and checks the edge's frames against it.
import assert from "node:assert/strict";
import { CHANNEL } from "../../src/playground/discord/world.ts";
import { RawSocket } from "./raw-socket.ts";

const INTERACTION = { component: 3, autocomplete: 4, modal: 5 };
/** Fields that the edge takes from its clock. */
const FROM_THE_CLOCK = ["session", "number"];

/** Returns the threads that the recording used. */
export async function playWorker(harness, entries, { url, token }) {
  const { watch } = harness;
  const { world, client } = harness.discord;
  const sockets = new Map();
  /** The edge makes new ids for dialogs, for the threads that it opens, for its own messages, and for queries. */
  const liveIds = new Map();
  const existing = new Set(world.channels.keys());
  const parent = world.addChannel("replay");
  const threadIds = new Set(entries.flatMap(({ socket }) => socket ?? []));
  let response = Promise.resolve();
  let choices;

  const channelOf = (id) =>
    world.channels.get(id) ??
    world.addChannel("replay", threadIds.has(id) ? { id, type: CHANNEL.thread, parentId: parent.id } : { id });

  /** Waits until the thread shows the recorded component, and returns its message and its current `custom_id`. */
  async function componentLike(channel, customId) {
    const [, action, dialog, rest] = /^(\w+:)(\d{13}\b)?(.*)$/.exec(customId);
    const isUnused = (id) => ![...liveIds.values()].includes(id);
    const find = () =>
      channel.messages
        .flatMap((message) =>
          message.components.flatMap((row) => row.components.map((each) => [message, each.custom_id])),
        )
        .find(([, live]) => {
          const liveDialog = dialog ? /\d+/.exec(live)?.[0] : "";
          const isSame = !dialog || (liveIds.has(dialog) ? liveIds.get(dialog) === liveDialog : isUnused(liveDialog));
          return isSame && live === action + liveDialog + rest;
        });
    const [message, live] = await watch.until(find, () => `No component is like ${customId}`);
    if (dialog) liveIds.set(dialog, /\d+/.exec(live)[0]);
    return [message, live];
  }

  async function act({ channel: channelId, interaction, message, edit }) {
    const previous = await response;
    const channel = channelOf(channelId);
    if (message) return world.write(channel, world.owner, message.content, { id: message.id });
    if (edit) return world.rewrite(world.message(channel, edit.id), edit.content);
    const { id, type, data } = interaction;
    let [source, customId] = [null, undefined];
    if (type === INTERACTION.component) [source, customId] = await componentLike(channel, data.custom_id);
    if (type === INTERACTION.modal) [source, customId] = [previous.source, previous.callback.data.custom_id];
    const built = client.build(world.owner, channel, type, { ...data, custom_id: customId }, source);
    // A message has its interaction's id, which the recorded frames name.
    response = client.send(Object.assign(built, { id, body: built.body.replace(built.id, id) })).then((sent) => {
      if (type === INTERACTION.autocomplete) assert.equal(sent.callback.data.choices.length, choices.length);
      return sent;
    });
  }

  async function open(name, path) {
    if (name !== "control") {
      const requested = () => sockets.get("control").frames.flatMap(({ threads }) => threads ?? []);
      const isNew = (id) => !existing.has(id) && !threadIds.has(id) && ![...liveIds.values()].includes(id);
      const isSought = world.channels.has(name) ? (id) => id === name : isNew;
      liveIds.set(name, await sockets.get("control").until(() => requested().find(isSought), `attach ${name}`));
    }
    sockets.set(name, await RawSocket.dial(url + path.replace(name, liveIds.get(name)), token, watch));
  }

  async function send(socket, frame) {
    if (frame.type === "choices") choices = frame.choices;
    const live = JSON.parse(JSON.stringify(frame).replace(/wake-\d+/g, (id) => liveIds.get(id) ?? id));
    socket.send(frame.type === "choices" ? { ...frame, number: liveIds.get(frame.number) } : live);
    if (frame.type !== "events") return;
    const last = frame.first + frame.events.length - 1;
    await socket.next(({ type, cursor }) => type === "ack" && cursor === last, `an ack of ${JSON.stringify(frame)}`);
  }

  async function expect(socket, frame) {
    if (frame.type === "ack" || frame.type === "attach") return;
    const live = await socket.next(({ type }) => type === frame.type, JSON.stringify(frame));
    if (frame.type === "suggest") liveIds.set(frame.number, live.number);
    if (frame.id?.startsWith("wake-") && live.id.startsWith("wake-")) liveIds.set(frame.id, live.id);
    const expected = { ...frame, ...(liveIds.has(frame.id) && frame.id.startsWith("wake-") && { id: live.id }) };
    for (const field of FROM_THE_CLOCK) {
      assert.equal(typeof live[field], typeof frame[field]);
      delete expected[field];
    }
    assert.partialDeepStrictEqual(live, expected);
  }

  for (const entry of entries) {
    const { join, from, frame, close } = entry;
    const socket = sockets.get(entry.socket);
    if (join) {
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      const joined = await fetch(url + join, { method: "POST", headers, body: JSON.stringify(entry.request) });
      assert.partialDeepStrictEqual(await joined.json(), {
        application: { name: entry.response.application.name },
        missing: null,
      });
    } else if (from === "user") await act(entry);
    else if (entry.open) await open(entry.socket, entry.open);
    else if (frame) await (from === "worker" ? send(socket, frame) : expect(socket, frame));
    else if (from === "worker") {
      assert.equal(socket.closeCode, null);
      socket.socket.close(close);
    } else if (from === "edge") {
      await watch.until(() => socket.closeCode);
      assert.equal(socket.closeCode, close);
    }
  }
  await response;
  return [...sockets.keys()].flatMap((name) => world.channels.get(liveIds.get(name)) ?? []);
}
