/** What the buttons under a diff have in common. Each carries the fingerprint of that diff, and passes it on to its job. */
import type { JobResult } from "../../../protocol/jobs.ts";
import type { Proposal } from "../../conversation/state/landing.ts";
import { outdatedStatus, renderDiff } from "../render/diff.ts";
import type { JobPost } from "../render/job-result.ts";
import type { InteractionHandler } from "./handler.ts";
import { sendAction } from "./send.ts";

type Diff = JobResult<"diff">;

export function formButton(form: keyof Proposal): InteractionHandler {
  return {
    deferral: () => "update",
    async run(interaction, env) {
      const response = await sendAction(interaction, env, { kind: "open-landing-form", form });
      if (response.kind !== "modal") return response;
      return { ...response, modal: { ...response.modal, custom_id: response.modal.custom_id + interaction.target } };
    },
  };
}

interface Renderer<Result> {
  status(result: Result): string;
  post?(result: Result): JobPost | JobPost[] | null;
}

/** Extends a job's renderer to the diff that the job returns when its button is out of date. */
export function orNewDiff<Result extends { readonly kind: string }>(
  renderer: Renderer<Exclude<Result, Diff>>,
): Renderer<Result> {
  const isDiff = (result: Result): result is Result & Diff => result.kind === "diff";
  return {
    status: (result) => (isDiff(result) ? outdatedStatus(result) : renderer.status(result as Exclude<Result, Diff>)),
    post: (result) =>
      isDiff(result) ? renderDiff(result) : (renderer.post?.(result as Exclude<Result, Diff>) ?? null),
  };
}
