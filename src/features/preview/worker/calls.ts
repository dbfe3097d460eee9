/** What the feature's parts in the supervisor and in a session process call in each other. */
import type { PreviewOutcome } from "../contract.ts";

export interface OpenRequest {
  readonly port: number | null;
  /** The tunnel to use, as `TILLER_TUNNEL` names it. */
  readonly tunnel: string | null;
  /** The query `open-preview` describes these two. */
  readonly canWait: boolean;
  readonly isWaiting: boolean;
}

export interface SessionCalls {
  openPreview(request: OpenRequest): Promise<PreviewOutcome>;
  endPreview(previewId: string): void | Promise<void>;
}

export interface SupervisorCalls {
  onPreviewOpened(previewId: string): void | Promise<void>;
  onPreviewEnded(previewId: string): void | Promise<void>;
  /** Returns false if another preview on the machine is served at that origin. */
  claimPreviewOrigin(previewId: string, origin: string): boolean | Promise<boolean>;
}
