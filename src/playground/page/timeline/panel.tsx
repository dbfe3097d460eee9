/** The timeline panel next to the chat. */
import type { JSX } from "preact";
import { gapsOf, NO_FLAGS, type MessageCounts, countMessages } from "../../timeline/analysis.ts";
import { usePage } from "../context.ts";
import { Chart } from "./chart.tsx";
import { TraceList } from "./traces.tsx";
import { Switches } from "./switches.tsx";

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
