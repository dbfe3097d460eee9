/** Passes the queries of `/preview` to the thread's session process, and keeps what all previews on the machine share. */
import { setTimeout as sleep } from "node:timers/promises";
import type { InputOf } from "../../../protocol/contract.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { defineSupervisorFeature, type Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { registerValues } from "../../../worker/secrets/known.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { contract, type Opened, type PreviewOutcome, type queries } from "../contract.ts";
import type { SessionCalls, SupervisorCalls } from "./calls.ts";
import { installedTunnels } from "./tunnel-command.ts";

/** A session that is busy for longer is asked again, before the query would fail. */
const PENDING_AFTER_MS = 1_200;
const PENDING: PreviewOutcome = { kind: "pending" };

interface MachineState {
  /** `TILLER_TUNNEL`, or the tunnel that the owner has accepted since the start. */
  tunnel: string | undefined;
  /** By thread, the ids of its open previews, each with its tunnel's origin. A thread's entry outlasts its process. */
  readonly previews: Map<string, Map<string, string | null>>;
}

const stateOf = oncePer(({ config }: Supervisor): MachineState => ({ tunnel: config.tunnel, previews: new Map() }));

/** The links in results that are on their way to the edge. Anywhere else, their secrets are hidden like any other. */
const issuedLinks = new WeakSet<object>();

export const preview = defineSupervisorFeature(contract, {
  queries: {
    "open-preview": open,
    async "end-preview"({ previewId }, supervisor, threadId) {
      await sessionOf(supervisor, threadId)?.endPreview(previewId);
      return {};
    },
  },
  hideInField: (owner, key) => (issuedLinks.has(owner) ? String(Reflect.get(owner, key)) : undefined),
  isPinned: (supervisor, threadId) => stateOf(supervisor).previews.has(threadId),
  calls(supervisor, threadId): SupervisorCalls {
    const { previews } = stateOf(supervisor);
    // This is called for a new process, so the previews of the thread's last one have ended.
    previews.delete(threadId);
    return {
      onPreviewOpened(previewId) {
        previews.set(threadId, (previews.get(threadId) ?? new Map<string, string | null>()).set(previewId, null));
      },
      onPreviewEnded(previewId) {
        previews.get(threadId)?.delete(previewId);
        if (previews.get(threadId)?.size === 0) previews.delete(threadId);
      },
      claimPreviewOrigin(previewId, origin) {
        for (const other of previews.keys()) if (!supervisor.sessionOf(other)) previews.delete(other);
        const all = [...previews.values()].flatMap((ofThread) => [...ofThread]);
        if (all.some(([id, taken]) => id !== previewId && taken === origin)) return false;
        if (previews.get(threadId)?.has(previewId)) previews.get(threadId)?.set(previewId, origin);
        return true;
      },
    };
  },
});

function sessionOf(supervisor: Supervisor, threadId: string): SessionCalls | null {
  const call = supervisor.sessionOf(threadId);
  return call && remoteCalls<SessionCalls>(call);
}

async function open(
  { accept, ...request }: InputOf<(typeof queries)["open-preview"]>,
  supervisor: Supervisor,
  threadId: string,
): Promise<PreviewOutcome> {
  const state = stateOf(supervisor);
  // An old button cannot replace a later choice. Accepting the tunnel that is already set confirms it again.
  const accepted = state.tunnel === undefined || state.tunnel === accept ? accept : null;
  const tunnel = state.tunnel === "off" ? null : (state.tunnel ?? accepted);
  const opening = sessionOf(supervisor, threadId)?.openPreview({ ...request, tunnel });
  const outcome = await (request.canWait ? Promise.race([opening, sleep(PENDING_AFTER_MS, PENDING)]) : opening);
  if (outcome?.kind !== "opened") return outcome ?? { kind: "no-match", servers: [] };
  markIssued(outcome);
  if (tunnel === null && state.tunnel === undefined)
    return { ...outcome, tunnel: { kind: "off", installed: installedTunnels(supervisor.machine) } };
  if (accepted === null) return outcome;
  // Only a tunnel that works is saved, so the offer comes again after one has failed.
  if (outcome.tunnel.kind !== "open") return { ...outcome, accepted: { name: accepted, problem: null } };
  state.tunnel = accepted;
  return { ...outcome, accepted: { name: accepted, problem: await supervisor.saveSetting("tunnel", accepted) } };
}

function markIssued({ local, tunnel }: Opened): void {
  registerValues([new URL(local.url).hash.slice(1)], "project");
  issuedLinks.add(local);
  if (tunnel.kind === "open") issuedLinks.add(tunnel.link);
}
