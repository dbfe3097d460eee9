/** Draws pi's two busy flags, the gap between them, the outages and the messages on one time axis. */
import type { ComponentChildren, JSX } from "preact";
import { finalStep, gapsOf, isOn, latestActivePeriod, spanOf } from "../../timeline/analysis.ts";
import type { Flags, MessageTrace, Outage, Span, TimelineView } from "../../timeline/view.ts";
import { describeMs, useNow } from "../clock.ts";

const OUTAGES: Readonly<Record<Outage, string>> = { asleep: "asleep", dead: "no worker", edge: "no edge" };
const MESSAGES_DRAWN = 6;
const SHORTEST_AXIS_MS = 2_000;

interface Props {
  readonly flags: Flags;
  readonly traces: readonly MessageTrace[];
  readonly outages: TimelineView["outages"];
}

export function Chart({ flags, traces, outages }: Props): JSX.Element {
  const period = latestActivePeriod([...flags.session, ...traces.map(spanOf)]);
  const now = useNow(period?.to === null ? 100 : null);
  const start = period?.from ?? now;
  const end = period?.to ?? now;
  const length = Math.max(SHORTEST_AXIS_MS, end - start);
  const isShown = ({ from, to }: Span): boolean => period !== null && from <= end && (to ?? end) >= start;
  const percent = (at: number): number => (100 * (Math.min(Math.max(at, start), end) - start)) / length;
  const bars = (spans: readonly Span[], kind: string): JSX.Element[] =>
    spans
      .filter(isShown)
      .map(({ from, to }) => (
        <i class={kind} style={{ left: `${percent(from)}%`, width: `${percent(to ?? end) - percent(from)}%` }} />
      ));
  const gaps = gapsOf(flags);
  const flag = (name: keyof Flags): JSX.Element => (
    <Lane label={name} state={String(isOn(flags[name]))} indicator={`${name} ${isOn(flags[name]) ? "on" : ""}`}>
      {bars(flags[name], name)}
      {name === "agent" && bars(gaps, "gap")}
    </Lane>
  );
  const drawn = traces.filter((trace) => isShown(spanOf(trace))).slice(-MESSAGES_DRAWN);
  return (
    <section aria-label="Busy flags">
      <h3>pi's two busy flags</h3>
      <div class="chart">
        {flag("session")}
        {flag("agent")}
        {(Object.keys(OUTAGES) as Outage[]).map(
          (kind) => outages[kind].some(isShown) && <Lane label={OUTAGES[kind]}>{bars(outages[kind], "outage")}</Lane>,
        )}
        {drawn.map((trace) => (
          <Lane label={`message ${traces.indexOf(trace) + 1}`}>
            {bars([spanOf(trace)], `delivery ${finalStep(trace)?.stage ?? "waiting"}`)}
          </Lane>
        ))}
        <div class="axis" aria-hidden="true">
          <span>0</span>
          <span>{describeMs(length)}</span>
        </div>
      </div>
      <GapNote gap={gaps.at(-1)} now={now} />
    </section>
  );
}

interface LaneProps {
  readonly label: string;
  readonly indicator?: string;
  readonly state?: string;
  readonly children: ComponentChildren;
}

function Lane({ label, indicator, state, children }: LaneProps): JSX.Element {
  return (
    <div
      class={indicator ? "lane flag" : "lane"}
      role="img"
      aria-label={state ? `${label}.isStreaming: ${state}` : label}
    >
      <span>
        {indicator && <i class={`indicator ${indicator}`} />}
        {label}
      </span>
      <div>{children}</div>
    </div>
  );
}

function GapNote({ gap, now }: { readonly gap: Span | undefined; readonly now: number }): JSX.Element {
  const length = gap && describeMs((gap.to ?? now) - gap.from);
  return (
    <p class="gap-note">
      <i class="gap" />
      <span>
        <b>{!gap ? "The gap." : gap.to === null ? `In the gap now, for ${length}.` : `The last gap took ${length}.`}</b>{" "}
        There the session is busy, but its agent looks idle. A plain prompt would throw, so tiller steers.
      </span>
    </p>
  );
}
