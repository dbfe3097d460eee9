/** Child threads: the buttons that confirm, stop and merge them, and the hooks of a parent's and of a child's Thread. */
import { ChannelType } from "discord-api-types/v10";
import { Hono } from "hono";
import * as v from "valibot";
import { storeSystemMessage } from "../../../edge/conversation/inbox.ts";
import { callDiscord } from "../../../edge/discord/api/rest.ts";
import { callHub, callThread, type MachineEnv, settingsOf } from "../../../edge/discord/env.ts";
import {
  defineEdgeFeature,
  type FeatureThread,
  type InteractionHandler,
  messageDeferral,
} from "../../../edge/discord/feature.ts";
import { inThread, sendJob } from "../../../edge/discord/interactions/send.ts";
import { messageResponse, privateMessage, quietMessage } from "../../../edge/discord/render/body.ts";
import { formatPerson, pluralize } from "../../../edge/discord/render/format.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { authenticate } from "../../../edge/routes/machines.ts";
import { createJob } from "../../../protocol/contract.ts";
import { numericId } from "../../../protocol/fields.ts";
import { moveObstacles } from "../../move/edge/api.ts";
import { findMergeRefusal } from "../../plan/edge/api.ts";
import { changeListeners, diffButtons } from "../../review/edge/api.ts";
import { attentionStates } from "../../threads/edge/api.ts";
import { contract, jobs } from "../contract.ts";
import { OwnWork } from "./child.ts";
import { isUnfinished } from "./family.ts";
import { ChildRelay } from "./hub.ts";
import { Children } from "./parent.ts";
import { buttons, describeMergeResult, parseRange, renderMergeResult } from "./render.ts";
import { describeMessage, quotes, REFUSALS } from "./reports.ts";

const MERGE = jobs["merge-thread"];
const MERGE_LABEL = "Merge into parent";

/** The worker has put the merge's files and conflicts into pi's session, just before this message. */
const RESOLVE_TEXT =
  "Merging that thread's changes left the conflicts that are listed above. Resolve them so that the intent of both " +
  "sides is kept, leave no conflict marker, and check the result.";

/** The button in a child or a fork. The job and its receipt are the parent's. */
const onMergeIntoParent: InteractionHandler = {
  deferral: "private",
  async run({ id, channelId: thread, person: author, target: shown }, env) {
    const parentId = await callHub(env, ChildRelay).findParent(thread);
    if (parentId === null)
      return messageResponse(privateMessage("This thread's parent was deleted. Use `/diff` here to land the work."));
    const job = createJob(MERGE, { thread, shown });
    const message = { id, kind: "queued", author, text: MERGE_LABEL, job, isFromButton: true } as const;
    const response = await callThread(env, parentId, (parent) =>
      parent.receiveMessage(parentId, { ...message, receipt: { kind: "post", reply: null } }),
    );
    const refusal = response.kind === "message" ? ` ${response.body.content}` : "";
    return messageResponse(privateMessage(refusal ? `In <#${parentId}>:${refusal}` : `Sent to <#${parentId}>.`));
  },
};

const onMergeChild: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const [thread = "", shown = ""] = interaction.target.split(".");
    return sendJob(interaction, env, MERGE_LABEL, MERGE, { thread, shown });
  },
};

function onDecision(isWanted: boolean): InteractionHandler {
  return inThread("public", (thread, { target, person }) => {
    const count = thread.use(Children).decide(isWanted, parseRange(target));
    if (count === 0) return messageResponse(privateMessage("That was already decided."));
    const verb = isWanted ? "started" : "declined";
    return messageResponse(quietMessage(`${formatPerson(person)} ${verb} ${pluralize(count, "child thread")}.`));
  });
}

const onStopChildren = inThread("public", (thread, { id, target, person }) => {
  const count = thread.use(Children).stop(id, parseRange(target));
  if (count === 0)
    return messageResponse(privateMessage("Those child threads have already ended, or are being stopped."));
  return messageResponse(quietMessage(`${formatPerson(person)} stopped ${pluralize(count, "child thread")}.`));
});

const channelSchema = v.object({ type: v.number() });

/** pi's tool asks this first, so that pi hears at once if it has to do the work itself. Only Discord knows a thread's type. */
const routes = new Hono<MachineEnv>().get("/threads/:id/child-refusal", authenticate, async (c) => {
  const channelId = c.req.param("id");
  if (!v.is(numericId, channelId) || !(await callHub(c.env, Assignments).authorize(c.var.machineId, channelId)))
    return c.json({ error: "That thread is not this machine's." }, 403);
  const result = await callDiscord(settingsOf(c.env), { kind: "channel", channelId });
  if (result.kind !== "ok" || !v.is(channelSchema, result.json))
    return c.json({ error: "Discord did not say what kind of thread that is." }, 502);
  const { type } = result.json;
  const isPublic = type === ChannelType.PublicThread || type === ChannelType.AnnouncementThread;
  return c.json({ refusal: isPublic ? null : type === ChannelType.PrivateThread ? REFUSALS.private : REFUSALS.dm });
});

function findMoveObstacle(thread: FeatureThread): string | null {
  if (thread.use(OwnWork).isChild)
    return "A child thread stays on its parent's machine, where it shares the spend cap. Merge it into its parent, and move that.";
  return thread.use(Children).all.some(isUnfinished)
    ? "This thread has children that have not ended, and they stay on this machine. Wait for them, or use `/stop` and stop them."
    : null;
}

export const children = defineEdgeFeature(contract, {
  buttons,
  onButton: {
    "merge-into-parent": onMergeIntoParent,
    "merge-child": onMergeChild,
    "start-children": onDecision(true),
    "decline-children": onDecision(false),
    "stop-children": onStopChildren,
  },
  routes,
  hubParts: [ChildRelay],
  quotes,
  describeMessage,
  jobs: {
    "summarize-work": { status: () => "Done", onResult: (thread, summary) => thread.use(OwnWork).onSummary(summary) },
    "merge-thread": {
      status: describeMergeResult,
      post: renderMergeResult,
      onResult: (thread, { kind }) => kind === "conflict" && storeSystemMessage(thread, RESOLVE_TEXT),
    },
  },
  events: {
    "child-requested": (thread, request) => thread.use(Children).onRequested(request),
    "threads-merged": (thread, { merges }) => thread.use(Children).onMerges(merges),
    "child-status": (thread, status) => thread.use(Children).onStatus(status),
    "child-stop": (thread, { stopId }) => thread.use(OwnWork).stop(stopId),
  },
  thread: {
    beforeStore: (thread, { job }) => (job?.kind === MERGE.name ? findMergeRefusal(thread) : null),
    onStored(thread, message) {
      thread.use(OwnWork).onStored(message);
      thread.use(Children).onStored(message);
    },
    onSettled(thread, message, state) {
      thread.use(OwnWork).onSettled(message, state);
      thread.use(Children).onSettled(message, state);
    },
    onIdle: (thread) => thread.use(OwnWork).onIdle(),
    onStop: (thread) => thread.use(Children).onStop(),
    findAttentionState: (thread) =>
      thread.use(Children).all.some(({ phase }) => phase === "proposed") ? "children" : null,
    advance: (thread) => Math.min(thread.use(OwnWork).advance(), thread.use(Children).advance()),
  },
  contributions: [
    diffButtons.contribute({ "merge-into-parent": buttons["merge-into-parent"] }),
    changeListeners.contribute((thread) => thread.use(OwnWork).onFilesChanged()),
    attentionStates.contribute({ children: "wants to start threads" }),
    moveObstacles.contribute(findMoveObstacle),
  ],
});
