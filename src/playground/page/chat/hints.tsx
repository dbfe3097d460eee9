/** One-click suggestions: cards in an empty channel, and chips above the composer. */
import type { JSX } from "preact";
import { isOn, NO_FLAGS } from "../../timeline/analysis.ts";
import { focusComposer, usePage } from "../context.ts";
import { Icon } from "../icon.tsx";
import { firstSuggestions, machineSuggestions, nextSuggestions, type Suggestion } from "./suggestions.ts";

function SuggestionButton({
  suggestion: { label, detail, actions },
}: {
  readonly suggestion: Suggestion;
}): JSX.Element {
  const { dispatch } = usePage();
  const onClick = (): void => {
    for (const action of actions) void dispatch(action);
    focusComposer();
  };
  return (
    <button onClick={onClick}>
      <b>{label}</b> {detail && <small>{detail}</small>}
    </button>
  );
}

export function Welcome(): JSX.Element {
  const { view, channel } = usePage();
  return (
    <section class="welcome" aria-label="What to try">
      <Icon name={channel.kind} />
      <h3>Give pi a task, then change your mind</h3>
      <p>
        Whatever you send, whenever you send it, pi reads it once and in order, or you are told why not.{" "}
        {channel.kind === "dm" ? "Just write to it." : "Mention @pi to open a thread."}
      </p>
      <p>
        {view.isSample ? "The sample project splits a bill and loses a cent. " : "pi works on your own project. "}
        {view.isScripted
          ? `pi has no model set up, so a script stands in. ${view.isSample ? "Its edits and tests are real." : "It changes nothing there."}`
          : "It uses your own model, at that model's usual cost, and runs commands as your sandbox settings allow."}
      </p>
      <div class="cards">
        {firstSuggestions(view, channel).map((suggestion) => (
          <SuggestionButton key={suggestion.label} suggestion={suggestion} />
        ))}
      </div>
    </section>
  );
}

/** On a phone the switches are in a closed drawer, so nothing else would say why pi is slow or silent. */
export function SwitchReminder(): JSX.Element | null {
  const { view, isDisconnected, dispatch } = usePage();
  const { gapMs, outages } = view.timeline;
  const isAsleep = isOn(outages.asleep);
  if (isDisconnected || (!isAsleep && gapMs === 0)) return null;
  return (
    <p class="reminder">
      <small>{isAsleep ? "The machine is asleep." : `Each run waits ${gapMs / 1000} s in the gap.`}</small>
      <button class="link" onClick={() => void dispatch({ kind: "switch", which: isAsleep ? "wake" : "narrow" })}>
        {isAsleep ? "Wake it" : "Turn that off"}
      </button>
    </p>
  );
}

export function Hints(): JSX.Element | null {
  const { view, channel } = usePage();
  const suggestions = channel.kind === "channel" ? machineSuggestions(view, channel) : nextSuggestions(view, channel);
  if (suggestions.length === 0) return null;
  return (
    <div class="hints" role="group" aria-label="Suggestions">
      <small>{isOn((view.timeline.flags[channel.id] ?? NO_FLAGS).session) ? "Steer it:" : "Try:"}</small>
      {suggestions.map((suggestion) => (
        <SuggestionButton key={suggestion.label} suggestion={suggestion} />
      ))}
    </div>
  );
}
