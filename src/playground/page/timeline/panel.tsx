/** The timeline beside the thread. */
import type { JSX } from "preact";
import { gapsOf, NO_FLAGS, type Tally, tallyOf } from "../../timeline/reading.ts";
import { usePage } from "../context.ts";
import { Chart } from "./chart.tsx";
import { JourneyList } from "./journeys.tsx";
import { Switches } from "./switches.tsx";

const ALWAYS_SHOWN: readonly string[] = ["sent", "read", "waiting", "returned", "lost", "doubled"];

export function Panel(): JSX.Element {
  const { view, channel } = usePage();
  const { journeys: all, flags: allFlags, outages } = view.timeline;
  const isInThread = channel.kind === "thread" || channel.kind === "dm";
  // In a channel, it goes on showing the thread that was last written to.
  const threadId = isInThread ? channel.id : all.at(-1)?.threadId;
  const journeys = all.filter((journey) => journey.threadId === threadId);
  const flags = allFlags[threadId ?? ""] ?? NO_FLAGS;
  return (
    <aside id="timeline" aria-label="Timeline">
      <header class="bar">
        <h2>Timeline</h2>
        <small>as observed in the edge and in pi</small>
      </header>
      <div class="sections">
        <Switches />
        <Counts tally={tallyOf(all)} />
        <Chart flags={flags} journeys={journeys} outages={outages} />
        <JourneyList journeys={journeys} gaps={gapsOf(flags)} />
      </div>
    </aside>
  );
}

function Counts({ tally }: { readonly tally: Tally }): JSX.Element {
  return (
    <ul class="tally" aria-label="Tally">
      {Object.entries(tally)
        .filter(([name, count]) => count > 0 || ALWAYS_SHOWN.includes(name))
        .map(([name, count]) => (
          <li key={name} class={count > 0 ? name : "none"}>
            <b>{count}</b> {name}
          </li>
        ))}
    </ul>
  );
}
