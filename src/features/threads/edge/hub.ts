/** Puts together one person's list: the index, less what they cannot see in Discord, searched for their words. */
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { escapeLine, pluralize } from "../../../edge/discord/render/format.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { ThreadIndex } from "../../../edge/hub/thread-index.ts";
import { mergeTables } from "../../../protocol/contract.ts";
import { attentionStates, conversationSearches, type Findings } from "./api.ts";
import { Audiences } from "./audiences.ts";
import {
  admittedThreads,
  type ListedThread,
  matchingThreads,
  missingWords,
  pageOf,
  privateThreadsToCheck,
  spentToday,
  type ThreadList,
} from "./list.ts";
import type { ChannelAccess } from "./permissions.ts";
import { parseWords } from "./words.ts";

const GAPS_LIMIT = 400;

interface ListRequest {
  readonly userId: string;
  /** Null if Discord did not say. */
  readonly channels: ChannelAccess | null;
  readonly text: string;
  readonly page: number;
}

export class ThreadLists extends HubPart {
  static readonly id = "thread-lists";
  readonly #hub: FeatureHub;

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
  }

  async list({ userId, channels, text, page }: ListRequest): Promise<ThreadList> {
    const hub = this.#hub;
    const { now } = hub.engine;
    const { rows, unindexed } = hub.use(ThreadIndex).list();
    const featureStates = Object.fromEntries(mergeTables(attentionStates.valuesIn(hub.view.features)));
    const admitted = admittedThreads(rows, hub.use(Machines).list(), { userId, featureStates }, now);

    const audiences = hub.use(Audiences);
    const existing = admitted.filter(
      ({ state, parentId }) => state !== "deleted" && (parentId === null || channels?.[parentId]),
    );
    await audiences.learn(existing);
    const visibilityOf = (thread: ListedThread): "visible" | "members" | "hidden" | "unknown" => {
      if (thread.privateTo === userId) return "visible";
      const audience = audiences.find(thread);
      const access = channels?.[audience?.parentId ?? ""];
      if (!audience || !access) return audience ? "hidden" : "unknown";
      return audience.isPublic || access === "all-threads" ? "visible" : "members";
    };
    const { unknown = [], members = [], visible = [] } = Object.groupBy(existing, visibilityOf);
    const searched = [...visible, ...members].sort((a, b) => b.activeAt - a.activeAt);

    const words = parseWords(text);
    const findings = await this.#searchConversations(searched, userId, words);
    const matching = matchingThreads(searched, words, findings.matches);

    const isPrivate = new Set(members.map(({ threadId }) => threadId));
    const checked = privateThreadsToCheck(isPrivate, matching);
    const isMember = await Promise.all(checked.map((threadId) => audiences.isMember(threadId, userId)));
    const found = matching.filter(({ threadId }) => !isPrivate.has(threadId) || isMember[checked.indexOf(threadId)]);

    const pending = unindexed + unknown.length;
    const gaps = [
      !channels && "Discord did not say which channels you can see, so their threads are left out. Press Refresh",
      isMember.includes(null) && "Discord did not say which private threads you are in. Press Refresh",
      checked.length < isPrivate.size &&
        `A search checks ${checked.length} private threads. If one is missing, search for more words`,
      pending > 0 && `Still adding ${pluralize(pending, "older thread")}`,
      escapeLine(findings.gaps.join(" "), GAPS_LIMIT),
    ];
    return { ...pageOf(found, page), spentToday: spentToday(admitted, now), gaps: gaps.flatMap((gap) => gap || []) };
  }

  async #searchConversations(searched: readonly ListedThread[], userId: string, words: string[]): Promise<Findings> {
    const [search] = conversationSearches.valuesIn(this.#hub.view.features);
    if (!search || words.length === 0) return { matches: new Map(), gaps: [] };
    const threads = searched.map((thread) => ({
      threadId: thread.threadId,
      machineId: thread.machineId,
      required: missingWords(thread, words),
    }));
    return search(this.#hub, { userId, words, threads });
  }
}
