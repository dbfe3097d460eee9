// What each simulated Durable Object is given in place of Cloudflare, Discord and the other objects.
import * as v from "valibot";
import { messageSchema } from "../../src/edge/discord/api/message.ts";
import { contentOf, editedAt, messageText, toIncomingMessage } from "../../src/edge/discord/api/plain-message.ts";
import { ThreadReports } from "../../src/edge/hub/core.ts";
import { hubStub } from "../../src/edge/hub/part.ts";

export const BOT_ID = "2";
export const CHANNEL_ID = "5";
const BOT = { id: BOT_ID, roleIds: [] };

/** The methods of one part of a Hub, which return their results at once. */
export const partOf = (hub, Part) => hubStub((method, args) => hub.call(Part.id, method, args));

/** `findObject` is called when the call arrives, because a Thread comes into being with its first call. */
function callObject(world, from, findObject, name, use, done) {
  world.request(name, { call: (each) => findObject().call(each) }, use, from.trackCall(done));
}

export function threadPorts(world, thread) {
  const { object } = thread;
  const socketOf = (epoch) => thread.sockets.findLast((socket) => socket.epoch === epoch && socket.isOpen);
  return {
    ...object.ports,
    sendFrame: (epoch, frame) => object.effect(() => socketOf(epoch)?.down.put(frame)),
    closeSocket: (epoch, code) => {
      const socket = socketOf(epoch);
      socket?.down.put("close");
      if (socket) Object.assign(socket, { isOpen: false, code });
    },
    lastSeenAt: (epoch) => {
      const socket = socketOf(epoch);
      return socket ? (socket.up.brokenAt ?? world.now) : null;
    },
    pingAfterMs: 60_000,
    accessOf: () => true,
    // This replaces read-message.ts.
    recheck: ({ address }, done) =>
      object.ports.discord.call({ kind: "message", ...address }, ({ kind, json }) => {
        if (kind !== "ok")
          return done(
            kind === "refused" ? { isAllowed: true, fetched: { kind: address ? "deleted" : "unavailable" } } : null,
          );
        const message = v.parse(messageSchema, json);
        done({
          isAllowed: true,
          fetched: { kind: "found", text: messageText(message, BOT), files: [], editedAt: editedAt(message) },
        });
      }),
    subscribe: world.hasGateway
      ? (threadId, since, done) => {
          const use = (gateway) => gateway.subscribe(threadId, since);
          object.effect(() => callObject(world, object, () => world.gateway, "the Thread's subscription", use, done));
        }
      : null,
    // It is not one of the events that a schedule picks from, because nothing else depends on when it arrives.
    updateIndex: (summary, _activeAt, done) =>
      object.effect(() => world.indexCalls.push({ thread, summary, answer: object.trackCall(done) })),
    forget: (threadId, done) => {
      const use = (hub) => partOf(hub, ThreadReports).reportDeleted(threadId);
      object.effect(() => callObject(world, object, () => world.hub, "the Thread's deletion", use, done));
    },
    erase: () => object.effect(() => (thread.isErased = true)),
    report: (report, done) => {
      const use = (hub) => partOf(hub, ThreadReports).reportOutcome(report);
      object.effect(() => callObject(world, object, () => world.hub, `the Thread's report on ${report.id}`, use, done));
    },
    callHub: (Part, call, done) => {
      const use = (hub) => call(partOf(hub, Part));
      object.effect(() => callObject(world, object, () => world.hub, `the Thread's call of ${Part.id}`, use, done));
    },
    requestAttach: (request, done) => {
      const use = (hub) => {
        // The simulation keeps the later summaries outside the Hub, which would otherwise take this one as the first.
        const response = partOf(hub, ThreadReports).requestAttach(
          thread.indexed ? { ...request, summary: null } : request,
        );
        if (response.indexed) thread.indexed = response.indexed;
        return response;
      };
      object.effect(() =>
        callObject(world, object, () => world.hub, `the Thread's attach request (${request.wanted})`, use, done),
      );
    },
  };
}

export function gatewayPorts(world, object) {
  return {
    ...object.ports,
    isOn: true,
    token: "token",
    allowList: () => ({ users: ["1"], roles: [] }),
    connect: (_url, events) => {
      const socket = world.discordGateway.dial(events);
      return { ...socket, send: (frame) => object.effect(() => socket.send(frame)) };
    },
    // This replaces deliver.ts, whose lookups in Discord are not needed here.
    deliver: ({ kind, messageId: id, message, sinceId }, route, done) => {
      const threadId = route ?? (kind === "create" ? id : null);
      const use = (thread) => {
        if (threadId === null) return { threadId };
        if (kind === "create") {
          const context = {
            parentId: world.hasSeveral ? CHANNEL_ID : null,
            opensThread: route === null,
            hasContentIntent: true,
          };
          thread.receiveMessage(
            threadId,
            toIncomingMessage(message, contentOf(message, { bot: BOT, title: null }), context),
          );
        } else if (kind === "missed-changes") {
          thread.changesMissed(threadId, sinceId);
        } else {
          const change = kind === "edit" ? { kind, text: messageText(message, BOT), files: [] } : { kind };
          thread.messageChanged(threadId, id, message ? editedAt(message) : 0, change);
        }
        return { threadId };
      };
      object.effect(() =>
        callObject(
          world,
          object,
          () => world.objectOf(threadId),
          `the Gateway's ${kind} of ${message?.content ?? id}`,
          use,
          done,
        ),
      );
    },
  };
}

export function hubPorts(world, object) {
  const workerOf = (machineId) => world.workers.find(({ id }) => id === machineId);
  return {
    ...object.ports,
    isConnected: (machineId) => workerOf(machineId).hasControl,
    sendFrame: (machineId, frame) => {
      if (workerOf(machineId).hasControl) object.effect(() => workerOf(machineId).sendToWorker(frame));
    },
    callThread: (threadId, call, done) =>
      object.effect(() =>
        callObject(world, object, () => world.objectOf(threadId), "the Hub's call of the Thread", call, done),
      ),
  };
}
