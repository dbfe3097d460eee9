import type { Run } from "../../conversation/state/runs.ts";
import type { ProgressView } from "../../conversation/view.ts";
import { NO_ACTIVITY } from "../../../protocol/events.ts";
import { renderProgress, renderRunEnd } from "../render/progress.ts";
import type { ViewContext } from "./context.ts";

function keyOf({ id }: Run): string {
  return `run:${id}`;
}

export function progressView(context: ViewContext): ProgressView {
  const { outbox } = context;
  return {
    start(run, status): void {
      const body = renderProgress(run, status, NO_ACTIVITY);
      outbox.add({ key: keyOf(run), to: context.thread, body, lifecycle: "live" });
    },
    update: (run, status, activity) => outbox.edit(keyOf(run), renderProgress(run, status, activity)),
    preview: (run, status, activity) => outbox.preview(keyOf(run), renderProgress(run, status, activity)),
    end: (run, ...ending) => outbox.edit(keyOf(run), renderRunEnd(...ending, run.isSetup), "closed"),
  };
}
