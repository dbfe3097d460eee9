/** Lists the delivery steps of each message, newest first. */
import type { JSX } from "preact";
import { finalStep, spanOf, steeredInGap } from "../../timeline/analysis.ts";
import type { MessageTrace, Span, Stage } from "../../timeline/view.ts";
import { describeMs } from "../clock.ts";

const STAGES: Readonly<Record<Stage, readonly [label: string, meaning: string]>> = {
  sent: ["sent", "It is in the chat, and has not reached the edge yet"],
  edited: ["edited", "You edited it while it was on its way"],
  deleted: ["deleted", "You deleted or emptied it while it was on its way"],
  stored: ["stored", "It is in the thread's inbox, on disk"],
  start: ["as start", "Submitted to the worker, to start a run"],
  steer: ["as steer", "Submitted to the worker, to join the run"],
  taken: ["taken", "pi has it, in its queue or at the start of a run"],
  read: ["read", "It is in pi's history"],
  handled: ["handled", "It was a command or an answer, which needs no model"],
  returned: ["returned", "It was returned unread"],
  withdrawn: ["withdrawn", "You deleted, emptied or discarded it, and pi did not read it"],
  failed: ["failed", "It could not be delivered, and you were told why"],
  unanswered: ["unanswered", "The edge did not answer the command, button or form, and you were told"],
  lost: ["lost", "It left the inbox with no cause. This is a bug in tiller"],
};

export function TraceList(props: {
  readonly traces: readonly MessageTrace[];
  readonly gaps: readonly Span[];
}): JSX.Element {
  const { traces, gaps } = props;
  return (
    <section aria-label="Message delivery">
      <h3>Message delivery</h3>
      {traces.length === 0 && <small>Send pi something, and follow it here from stored to read.</small>}
      <ol class="traces" reversed>
        {traces
          .map((trace, at) => (
            <li key={trace.id}>
              <p>
                <span class="number">{at + 1}</span>
                <b>{trace.text}</b>
                {steeredInGap(trace, gaps) && <span class="tag in-gap">in the gap</span>}
              </p>
              <Steps trace={trace} />
            </li>
          ))
          .reverse()}
      </ol>
    </section>
  );
}

function Steps({ trace }: { readonly trace: MessageTrace }): JSX.Element {
  const { from } = spanOf(trace);
  const end = finalStep(trace);
  // The edge may learn that pi took a message only after pi has read it. That time is misleading, so it is not shown.
  const timeOf = (at: number): string => (at > (end?.at ?? Infinity) ? "" : describeMs(at - from));
  return (
    <>
      <div class="steps">
        {trace.steps.map(({ stage, at, why }, index) => (
          <span class={stage} title={why ?? STAGES[stage][1]}>
            {STAGES[stage][0]} <small>{index === 0 ? "0" : timeOf(at)}</small>{" "}
          </span>
        ))}
        {!end && <span class="waiting">waiting…</span>}
      </div>
      {end?.why && <small>{end.why}</small>}
    </>
  );
}
