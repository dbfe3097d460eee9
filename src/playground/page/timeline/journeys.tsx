/** Each message's way, the newest first. */
import type { JSX } from "preact";
import { endOf, spanOf, steeredInGap } from "../../timeline/reading.ts";
import type { Journey, Span, Stage } from "../../timeline/view.ts";
import { describeMs } from "../clock.ts";

const STAGES: Readonly<Record<Stage, readonly [label: string, meaning: string]>> = {
  sent: ["sent", "The chat has it, and the edge not yet"],
  stored: ["stored", "It is in the thread's inbox, on disk"],
  start: ["as start", "Submitted to the worker, to start a run"],
  steer: ["as steer", "Submitted to the worker, to join the run"],
  taken: ["taken", "pi has it, in its queue or at the start of a run"],
  read: ["read", "It is in pi's history"],
  handled: ["handled", "It was a command that needs no model"],
  returned: ["returned", "It was handed back unread"],
  withdrawn: ["withdrawn", "You deleted it in time"],
  failed: ["failed", "It was handed back with a cause"],
  unanswered: ["unanswered", "The edge did not answer the command, and you were told"],
  lost: ["lost", "It left the inbox with no cause. This is a bug in tiller"],
};

export function JourneyList(props: {
  readonly journeys: readonly Journey[];
  readonly gaps: readonly Span[];
}): JSX.Element {
  const { journeys, gaps } = props;
  return (
    <section aria-label="Each message's way">
      <h3>Each message's way</h3>
      {journeys.length === 0 && <small>Send pi something, and follow it here from stored to read.</small>}
      <ol class="journeys" reversed>
        {journeys
          .map((journey, at) => (
            <li key={journey.id}>
              <p>
                <span class="number">{at + 1}</span>
                <b>{journey.text}</b>
                {steeredInGap(journey, gaps) && <span class="tag in-gap">in the gap</span>}
              </p>
              <Steps journey={journey} />
            </li>
          ))
          .reverse()}
      </ol>
    </section>
  );
}

function Steps({ journey }: { readonly journey: Journey }): JSX.Element {
  const { from } = spanOf(journey);
  const end = endOf(journey);
  // The edge can hear that a message was taken after pi has read it. That is not when it happened.
  const timeOf = (at: number): string => (at > (end?.at ?? Infinity) ? "" : describeMs(at - from));
  return (
    <>
      <div class="steps">
        {journey.steps.map(({ stage, at, why }, index) => (
          <span class={stage} title={why ?? STAGES[stage][1]}>
            {STAGES[stage][0]} <small>{index === 0 ? "0" : timeOf(at)}</small>{" "}
          </span>
        ))}
        {!end && <span class="waiting">waiting…</span>}
      </div>
      {end?.why && <small>{end.stage === "returned" ? `Handed back by: ${end.why}` : end.why}</small>}
    </>
  );
}
