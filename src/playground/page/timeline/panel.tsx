/** The timeline panel next to the chat. */
import type { JSX } from "preact";
import {
  countMessages,
  finalStep,
  gapsOf,
  isOn,
  type MessageCounts,
  NO_FLAGS,
  spanOf,
  steeredInGap,
} from "../../timeline/analysis.ts";
import type { MessageTrace, Span, Stage } from "../../timeline/view.ts";
import { type Switch, WIDE_GAP_MS } from "../../view.ts";
import { describeMs } from "../clock.ts";
import { usePage } from "../context.ts";
import { Chart } from "./chart.tsx";

const ALWAYS_SHOWN: readonly string[] = ["sent", "read", "waiting", "returned", "lost", "doubled"];

export function Panel(): JSX.Element {
  const { view, channel } = usePage();
  const { traces: all, flags: allFlags, outages } = view.timeline;
  const isInThread = channel.kind === "thread" || channel.kind === "dm";
  // Outside a thread, the panel keeps showing the thread that received the latest message.
  const threadId = isInThread ? channel.id : all.at(-1)?.threadId;
  const traces = all.filter((trace) => trace.threadId === threadId);
  const flags = allFlags[threadId ?? ""] ?? NO_FLAGS;
  return (
    <aside id="timeline" aria-label="Timeline">
      <header class="bar">
        <h2>Timeline</h2>
        <small>as observed in the edge and in pi</small>
      </header>
      <div class="sections">
        <Switches />
        <Counts counts={countMessages(all)} />
        <Chart flags={flags} traces={traces} outages={outages} />
        <TraceList traces={traces} gaps={gapsOf(flags)} />
      </div>
    </aside>
  );
}

function Counts({ counts }: { readonly counts: MessageCounts }): JSX.Element {
  return (
    <ul class="totals" aria-label="Totals">
      {Object.entries(counts)
        .filter(([name, count]) => count > 0 || ALWAYS_SHOWN.includes(name))
        .map(([name, count]) => (
          <li key={name} class={count > 0 ? name : "none"}>
            <b>{count}</b> {name}
          </li>
        ))}
    </ul>
  );
}

// The fault-injection switches, with which the user can try to make tiller lose a message.

function Switches(): JSX.Element | null {
  const { view, isDisconnected, dispatch } = usePage();
  if (isDisconnected) return null;
  const { gapMs, outages } = view.timeline;
  const [isWide, isAsleep, isDead, isEdgeDown] = [
    gapMs > 0,
    isOn(outages.asleep),
    isOn(outages.dead),
    isOn(outages.edge),
  ];
  const press = (which: Switch) => (): void => void dispatch({ kind: "switch", which });
  return (
    <section aria-label="Switches">
      <h3>Try to lose a message</h3>
      <div class="switches">
        <button role="switch" aria-checked={isWide} onClick={press(isWide ? "narrow" : "widen")}>
          <b>Widen the gap</b>
          <small>{isWide ? `Runs wait ${WIDE_GAP_MS / 1000} s in it` : "pi's normal timing"}</small>
        </button>
        <button role="switch" aria-checked={isAsleep} onClick={press(isAsleep ? "wake" : "sleep")}>
          <b>Sleep the machine</b>
          <small>{isAsleep ? "Frozen until woken" : "Awake"}</small>
        </button>
        <button class={isDead ? "down" : ""} onClick={press("kill")}>
          <b>Kill the worker</b>
          <small>{isDead ? "Restarting…" : "Running"}</small>
        </button>
        <button class={isEdgeDown ? "down" : ""} onClick={press("restart")}>
          <b>Restart the edge</b>
          <small>{isEdgeDown ? "Down, back soon…" : "Up"}</small>
        </button>
      </div>
    </section>
  );
}

// Lists the delivery steps of each message, newest first.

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

function TraceList(props: { readonly traces: readonly MessageTrace[]; readonly gaps: readonly Span[] }): JSX.Element {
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
