/** `/preview`, which gives a private link to a server that one of the thread's processes runs. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, id, line, longText, textUpTo } from "../../protocol/fields.ts";

const PORTS_LISTED = 10;
export const KNOWN_TUNNELS = ["cloudflared", "tailscale"] as const;
export type KnownTunnel = (typeof KNOWN_TUNNELS)[number];

const servers = v.pipe(v.array(v.object({ port: count, command: line })), v.maxLength(PORTS_LISTED));
export type ServerList = v.InferOutput<typeof servers>;

/** `url` has the link's secret. */
const link = v.object({ url: textUpTo(400) });

const tunnelState = v.variant("kind", [
  /** `installed` are the programs to offer to the owner. */
  v.object({ kind: v.literal("off"), installed: v.array(v.picklist(KNOWN_TUNNELS)) }),
  /** `output` is the end of what the tunnel's program has printed. */
  v.object({ kind: v.literal("starting"), output: longText }),
  v.object({ kind: v.literal("failed"), cause: line, output: longText }),
  v.object({ kind: v.literal("open"), link }),
]);
export type TunnelState = v.InferOutput<typeof tunnelState>;

const opened = v.object({
  kind: v.literal("opened"),
  previewId: id,
  port: count,
  /** The link that works only on the machine. */
  local: link,
  tunnel: tunnelState,
  expiresAt: count,
  /** The owner has accepted this tunnel. `problem` says why the setting could not be saved. */
  accepted: v.optional(v.object({ name: v.picklist(KNOWN_TUNNELS), problem: v.nullable(longText) })),
});
export type Opened = v.InferOutput<typeof opened>;

const outcome = v.variant("kind", [
  opened,
  /** The link is not ready, usually because the tunnel is starting, and the edge is to ask again. */
  v.object({ kind: v.literal("pending") }),
  /** No process of the thread listens on the port, or none was given and there is not exactly one. */
  v.object({ kind: v.literal("no-match"), servers }),
]);
export type PreviewOutcome = v.InferOutput<typeof outcome>;

export const contract = defineContract({
  queries: {
    // These are queries because a query's result is never stored, and this one has a secret.
    "open-preview": {
      input: v.object({
        port: v.nullable(count),
        /** The tunnel whose offer the owner has accepted. */
        accept: v.nullable(v.picklist(KNOWN_TUNNELS)),
        /** With false, the result is never `pending`. */
        canWait: v.boolean(),
        /** The last result was `pending`, so a tunnel that has failed since is reported and not started again. */
        isWaiting: v.boolean(),
      }),
      result: outcome,
      answeredBy: "supervisor",
    },
    "end-preview": {
      input: v.object({ previewId: id }),
      result: v.object({}),
      answeredBy: "supervisor",
    },
  },
  events: { "servers-started": v.object({ servers }) },
});
export const { queries, events } = contract;
