/** The Hub's part in `/project`: the project that a place stands for, pins that have lost their machine, and restarts. */
import * as v from "valibot";
import type { MessageContent, Opening } from "../../../edge/conversation/message.ts";
import type { PlacementRequest, Target } from "../../../edge/conversation/placement.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { quietMessage } from "../../../edge/discord/render/body.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { ChannelProjects } from "../../../edge/hub/channel-projects.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { Openings } from "../../../edge/hub/openings.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { ThreadIndex } from "../../../edge/hub/thread-index.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import type { Table } from "../../../edge/runtime/ledger.ts";
import { formatProject } from "./render.ts";

const RESTART_PREFIX = "again-";

/** A thread's first message can be started again only once, so the thread's id makes the new message's. */
export function restartIdOf(threadId: string): string {
  return `${RESTART_PREFIX}${threadId}`;
}

export interface FoundProject extends Target {
  readonly project: string;
  readonly machine: string;
}

export class ProjectPlaces extends HubPart {
  static readonly id = "project-places";
  readonly #hub: FeatureHub;
  /** The ids of the messages that were started again. A Thread can repeat its request after any delay. */
  readonly #restarted: Table<true>;

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
    this.#restarted = hub.engine.ledger.table("restarted", v.literal(true));
  }

  /** The request's target, else the thread's project, else the one that a new thread would get. Null if it has no machine. */
  find(channelId: string, request: PlacementRequest): FoundProject | null {
    const assignments = this.#hub.use(Assignments);
    const own = request.target ? null : assignments.assignmentOf(channelId);
    const assignment = own ?? assignments.choose(request);
    if (!assignment || assignment === "revoked") return null;
    const { machineId, machine } = assignment;
    const reported = own && this.#hub.use(ThreadIndex).find(channelId)?.project;
    const project = reported || assignment.project || this.#hub.use(Machines).find(machineId)?.projects[0];
    return project ? { machineId, machine, project } : null;
  }

  /** Opens a thread for another thread's first message. A repeat changes nothing. */
  restart(opening: Opening): true {
    const { id } = opening.firstMessage;
    const openings = this.#hub.use(Openings<unknown>);
    // The old thread is stopped already, so this must not be refused, as an opening with a reply can be.
    if (!this.#restarted.get(id)) openings.add(openings.isFull ? { ...opening, reply: null } : opening);
    this.#restarted.put(id, true);
    return true;
  }

  override onOpened({ id, placement }: MessageContent, threadId: string): void {
    if (!id.startsWith(RESTART_PREFIX)) return;
    const project = formatProject(placement?.target?.project ?? "");
    const text = `This thread was stopped. Its first message was started again in ${project}: <#${threadId}>`;
    this.#hub.view.postNotice(id.slice(RESTART_PREFIX.length), quietMessage(text));
  }

  override onThreadDeleted(threadId: string): void {
    if (this.#restarted.get(restartIdOf(threadId))) this.#restarted.delete(restartIdOf(threadId));
  }

  /** Unpins the channels of a machine that was revoked, and says so in each. */
  override advance(): number {
    const [channels, machines] = [this.#hub.use(ChannelProjects), this.#hub.use(Machines)];
    for (const { channelId, target } of channels.listPins()) {
      if (machines.find(target.machineId)) continue;
      channels.unpin(channelId);
      const text = `📌 This channel is no longer pinned to ${formatProject(target.project ?? "")}, because its machine was revoked. \`/project pin\` pins it again.`;
      this.#hub.view.postNotice(channelId, quietMessage(text));
    }
    return NEVER;
  }
}
