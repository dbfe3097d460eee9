/** The fault-injection switches, with which the user can try to make tiller lose a message. */
import type { JSX } from "preact";
import { isOn } from "../../timeline/analysis.ts";
import { type Switch, WIDE_GAP_MS } from "../../view.ts";
import { usePage } from "../context.ts";

export function Switches(): JSX.Element | null {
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
