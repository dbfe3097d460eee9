/** What a driver reports. Text is whole and may contain secrets: the supervisor hides them, and then shortens it. */
import type { WorkerEvent } from "../../protocol/events.ts";
import type { FullActivity } from "./activity.ts";
import type { JobOutput } from "./pi-adapter.ts";

export type DriverEvent =
  | Exclude<WorkerEvent, { kind: "handled" | "upload" | "run-ended" }>
  | (Omit<Extract<WorkerEvent, { kind: "handled" }>, "result"> & { readonly output?: JobOutput | undefined })
  | (Extract<WorkerEvent, { kind: "run-ended" }> & { readonly activity: FullActivity });

export interface DriverOutput {
  emit(event: DriverEvent): void;
  /** Called after a batch of events, which can then share one frame. */
  flush(): void;
  /** Called when the activity of the run in progress has changed. */
  onActivity(): void;
}
