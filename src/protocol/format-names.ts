/**
 * The one place that maps the code's names to those of the released formats: frames, Durable Object rows and the home.
 * A released name can never change, because older peers send it and stored data contains it.
 *
 * Each entry is `nameInCode: nameInFormat`. A new field needs no entry, and has the same name in both. If its name is
 * on either side of an entry, it is exchanged too, so a new field in the code is best not given one of these names.
 */

interface Renames {
  /** Property names, at any depth. */
  readonly fields: Readonly<Record<string, string>>;
  /** Values of the properties in `TAG_FIELDS`. */
  readonly tags: Readonly<Record<string, string>>;
}

const TAG_FIELDS = new Set(["type", "kind", "phase", "revoked"]);

const WIRE: Renames = {
  fields: {
    button: "verdict",
    decision: "ruling",
    hasOtherProjects: "isOneOfMany",
    hasOutsideChanges: "isOthers",
    isInvocation: "invokes",
    isRetry: "again",
    otherThreadId: "other",
    queryName: "what",
    queryResult: "choices",
    requestNumber: "order",
    result: "report",
    sessionInfo: "about",
  },
  tags: {
    decision: "ruling",
    draining: "leaving",
    "folder-shared": "crowded",
    handoff: "lent",
    query: "suggest",
    "query-result": "choices",
    "session-info": "about",
  },
};

/** Rows contain parts of frames, so the wire's names apply to them too. */
const STORAGE: Renames = {
  fields: {
    ...WIRE.fields,
    assignment: "seat",
    attachRequest: "want",
    channelStatus: "place",
    failure: "obstacle",
    fallback: "instead",
    firstMessage: "letter",
    hasWarnedOfReactions: "hasToldOfReactions",
    isConfirmed: "told",
    isDraining: "isLeaving",
    isForumPost: "isPost",
    isInFlight: "hasLeft",
    isInTerminal: "isLent",
    lifecycle: "life",
    messageCount: "messages",
    offlineMachine: "away",
    offlineNoticeKey: "awayNotice",
    placement: "wish",
    plainChannelId: "plainIn",
    prunedUpTo: "heardFloor",
    receivedAt: "cameAt",
    requestCount: "orders",
    runCount: "runs",
    shownStatus: "look",
    socket: "link",
    subscription: "listening",
  },
  tags: {
    ...WIRE.tags,
    blocked: "cut-off",
    disconnected: "away",
    reassignable: "adrift",
    system: "wake",
  },
};

/** The names of tables, and the keys of rows in the `cells` table. */
const TABLES: Readonly<Record<string, string>> = {
  "attach-requests": "wanting",
  backfills: "gaps",
  "channel-defaults": "defaults",
  "plain-messages": "heard",
  record: "head",
  responses: "seen",
  revocations: "orphans",
  subscriptions: "ours",
};

export function storedName(tableOrCell: string): string {
  return TABLES[tableOrCell] ?? tableOrCell;
}

const HOME: Renames = {
  fields: { approvedTools: "allowed", changedBeforeRun: "before", isTrustDeferred: "isWary", touchedPaths: "touched" },
  tags: {},
};

/** Each pair is exchanged in both directions, so one function encodes and decodes, and no value can be lost. */
function swaps(pairs: Readonly<Record<string, string>>): ReadonlyMap<string, string> {
  return new Map(Object.entries(pairs).flatMap(([a, b]) => [[a, b] as const, [b, a] as const]));
}

function translator(renames: Renames): (value: unknown) => unknown {
  const [fields, tags] = [swaps(renames.fields), swaps(renames.tags)];
  const translate = (value: unknown): unknown => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(translate);
    // Every frame and row passes through here, and this loop is several times as fast as `Object.fromEntries`.
    const copy: Record<string, unknown> = {};
    for (const name of Object.keys(value)) {
      const inner: unknown = (value as Record<string, unknown>)[name];
      if (name === "__proto__") continue;
      copy[fields.get(name) ?? name] =
        typeof inner === "string" && TAG_FIELDS.has(name) ? (tags.get(inner) ?? inner) : translate(inner);
    }
    return copy;
  };
  return translate;
}

/** Each of these copies a JSON value from the code's names to the format's, or back. */
export const translateFrame = translator(WIRE);
export const translateRow = translator(STORAGE);
export const translateHomeRecord = translator(HOME);
