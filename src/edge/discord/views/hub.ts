/**
 * The Hub's view: it posts the starter message from which a thread is created, and the notices of the features'
 * parts. A starter's key is its opening's id.
 */
import type { MachineFrame } from "../../../protocol/frames.ts";
import { hasHumanAuthor } from "../../conversation/message.ts";
import { HubCore } from "../../hub/core.ts";
import type { OpeningsViewOwner } from "../../hub/openings.ts";
import type { HubPorts } from "../../hub/part.ts";
import { Queries } from "../../hub/queries.ts";
import { Engine } from "../../runtime/engine.ts";
import type { DiscordClient } from "../api/requests.ts";
import type { DiscordHubView, FeaturePorts } from "../feature.ts";
import { Outbox } from "../outbox/outbox.ts";
import type { NewPost } from "../outbox/post.ts";
import { FeatureRegistry } from "../registry.ts";
import {
  type InteractionResponse,
  messageResponse,
  privateMessage,
  quietMessage,
  responseSchema,
} from "../render/body.ts";
import { escapeLine, threadName } from "../render/format.ts";
import { refusals, renderNotOpened } from "../render/problems.ts";
import { returnLongText } from "./channel.ts";

const NOTICE_PREFIX = "notice:";

/** A Hub that posts to Discord, and has these features. The Durable Object and the simulation both run this class. */
export class DiscordHub extends HubCore<DiscordHubView> {
  readonly #features: FeatureRegistry;

  constructor(ports: HubPorts & Pick<FeaturePorts, "discord">, features: FeatureRegistry) {
    const parts = features.all.flatMap(({ hubParts = [] }) => hubParts);
    super(ports, (engine, owner) => createView(features, ports.discord, engine, owner), parts);
    this.#features = features;
  }

  /** Returns false if the frame is not valid. */
  receiveFrame(machineId: string, frame: MachineFrame): boolean {
    if (frame.type === "feature")
      return this.engine.step(() => this.#features.applyMachineEvent(this, machineId, frame));
    this.use(Queries).receiveFrame(machineId, frame);
    return true;
  }
}

function createView(
  features: FeatureRegistry,
  discord: DiscordClient,
  engine: Engine,
  owner: () => OpeningsViewOwner,
): DiscordHubView {
  const outbox: Outbox = new Outbox(engine, discord, {
    noncePrefix: () => "hub",
    isHeld: () => false,
    laneOf: ({ to }) => (to && "id" in to ? `${to.id} ` : ""),
    whereToExplain({ key }): Pick<NewPost, "to" | "reply"> | null {
      const reply = owner().find(key)?.reply;
      return reply ? { to: null, reply } : null;
    },
    onShown: ({ key, to }, threadId) => owner().onStarterPosted(key, threadId, to?.kind === "forum"),
    onFailed(post, failure): void {
      const opening = owner().find(post.key);
      const { ping } = post.body;
      if (post.key.startsWith(NOTICE_PREFIX) && ping) outbox.add({ to: { kind: "user", id: ping }, body: post.body });
      if (!opening) return;
      const { firstMessage, channelId, reply } = opening;
      const { author, text } = firstMessage;
      // A forum takes no messages of its own, so the starter becomes a new forum post instead.
      if (failure.kind === "forum")
        return outbox.redirect(post, { kind: "forum", id: channelId, title: threadName(firstMessage) });
      owner().onStarterFailed(post.key, failure.reason);
      if (!hasHumanAuthor(firstMessage)) return;
      const key = outbox.add({
        to: { kind: "user", id: author.id },
        reply,
        body: renderNotOpened(channelId, failure, text),
      });
      returnLongText(outbox, author.id, text, key);
    },
  });
  return {
    discord,
    features,
    responseSchema,
    respond(result): InteractionResponse {
      switch (result.kind) {
        case "stored":
          return { kind: "receipt", body: privateMessage("Opening a thread for this…") };
        case "full":
          return messageResponse(refusals.tooManyOpenings(result.limit, result.text));
        case "possible-retry":
          return result;
        case "retry":
          return messageResponse(refusals.alreadyArrived);
      }
    },
    postStarter({ firstMessage, channelId }): void {
      const body = quietMessage(`${features.describe(firstMessage).sender}: ${escapeLine(firstMessage.text, 200)}`);
      outbox.add({ key: firstMessage.id, to: { kind: "channel", id: channelId }, body });
    },
    postNotice(channelId, body): void {
      const key = `${NOTICE_PREFIX}${engine.now}:${outbox.all().at(-1)?.seq}`;
      outbox.add({ key, to: { kind: "channel", id: channelId }, body });
    },
    retryPosts: () => outbox.retryToken(),
    advance: () => outbox.advance(),
  };
}
