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
        {view.isSample ? "The sample project splits a bill and loses a cent. " : "pi works in your own folder. "}
        {view.isScripted
          ? `pi has no model set up, so a script stands in. ${view.isSample ? "Its edits and tests are real." : "It changes nothing there."}`
          : "It uses your own model, at that model's usual cost, and can run any command as you."}
      </p>
      <div class="cards">
        {firstSuggestions(view, channel).map((suggestion) => (
          <SuggestionButton key={suggestion.label} suggestion={suggestion} />
        ))}
      </div>
    </section>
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
