/** One-click suggestions: cards in an empty channel, and chips above the composer. */
import type { JSX } from "preact";
import { hasThread, isOn, NO_FLAGS } from "../../timeline/analysis.ts";
import { type Action, type ChannelView, SAMPLE_REPOSITORY, type Values, type View } from "../../view.ts";
import { focusComposer, usePage } from "../context.ts";
import { Icon } from "../icon.tsx";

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

// Suggests what a new user could try next, depending on the project, the model and whether pi is busy.

interface Suggestion {
  readonly label: string;
  readonly detail?: string;
  readonly actions: readonly Action[];
}

function say({ id, kind }: ChannelView, words: string): Action {
  const text = kind === "channel" || kind === "forum" ? `@pi ${words}` : words;
  return { kind: "say", channelId: id, text, files: [], replyTo: null };
}

function command({ id }: ChannelView, name: string, values: Values = {}): Suggestion {
  const label = [`/${name}`, ...Object.values(values)].join(" ");
  return { label, actions: [{ kind: "command", channelId: id, name, values, file: null }] };
}

/** In the user's own folder, no one-click suggestion asks pi to change anything. */
function firstSuggestions({ isSample, hasRemote }: View, channel: ChannelView): Suggestion[] {
  const task = isSample ? "Fix the failing test" : "Look around, and change nothing";
  const gap: Suggestion = {
    label: "Try to lose a message",
    detail: "Holds pi in the gap, where it is busy but looks idle. Write to it there, or use a switch.",
    actions: [{ kind: "switch", which: "widen" }, say(channel, task)],
  };
  const start = { label: task, detail: "Then write again while pi works, to steer it.", actions: [say(channel, task)] };
  if (!isSample) return [start, gap];
  const explain = "Explain the project";
  const look = { label: explain, detail: "A quick look at the sample.", actions: [say(channel, explain)] };
  const land: Suggestion = {
    ...command(channel, "pi", { prompt: `https://github.com/${SAMPLE_REPOSITORY}/issues/1`, base: "main" }),
    label: "From an issue to a pull request",
    detail:
      "Sends an issue's link. Then press Review, Open PR, Keep it green and Merge PR, on a local stand-in for GitHub.",
  };
  const plan: Suggestion = {
    ...command(channel, "pi", { prompt: task, plan: "True" }),
    label: "Get a plan first",
    detail: "pi only reads until you approve.",
  };
  const compare: Suggestion = {
    label: "Try both ways",
    detail: "pi starts two child threads. You merge one.",
    actions: [say(channel, "Try both ways")],
  };
  const serve: Suggestion = {
    label: "Start the app",
    detail: "Then press Open preview.",
    actions: [say(channel, "Start the app")],
  };
  const isChannel = channel.kind === "channel";
  return [start, gap, hasRemote && isChannel ? land : look, plan, ...(isChannel ? [compare] : []), serve];
}

/** The commands that belong to no thread. They appear once the user has tried a task. */
function machineSuggestions(view: View, channel: ChannelView): Suggestion[] {
  const { isScripted, isSample, hasRemote, hasHook, timeline } = view;
  const deliver: Suggestion[] = hasHook
    ? [{ label: "Send the hook a failed build", actions: [{ kind: "deliver" }] }]
    : [];
  if (timeline.traces.length === 0) return deliver;
  const prompt = isSample ? "Run the tests" : "Look around, and change nothing";
  const clone = command(channel, "project clone", { url: `https://github.com/${SAMPLE_REPOSITORY}`, name: "copy" });
  return [
    ...deliver,
    command(channel, "threads"),
    { ...command(channel, "schedule add", { when: "in 5s", prompt }), label: "/schedule in 5s" },
    ...(hasHook ? [] : [{ ...command(channel, "hook add", { prompt }), label: "/hook add" }]),
    ...(isScripted ? [command(channel, "login", { provider: "playground" })] : []),
    ...(hasRemote ? [{ ...clone, label: "/project clone" }] : []),
  ];
}

function nextSuggestions({ isSample, isScripted, timeline }: View, channel: ChannelView): Suggestion[] {
  if (!hasThread(timeline.traces, channel.id)) return [];
  const said = timeline.traces.filter(({ threadId }) => threadId === channel.id).map(({ text }) => text);
  const words = (...all: string[]): Suggestion[] =>
    all.filter((label) => !said.includes(label)).map((label) => ({ label, actions: [say(channel, label)] }));
  if (isOn((timeline.flags[channel.id] ?? NO_FLAGS).session))
    return isSample ? words("Give the spare cents to the last person", "Add a test too") : words("Keep it short");
  return [
    ...(isSample && !said.some((text) => text.includes("/issues/")) ? words("Fix the failing test") : []),
    command(channel, "diff"),
    command(channel, "undo"),
    command(channel, "btw", { question: "what changed?" }),
    ...(isSample ? [command(channel, "sh", { command: "node --test" })] : []),
    ...(isSample && isScripted ? [command(channel, "run", { command: "release" })] : []),
    command(channel, "status"),
    ...(isScripted ? words("Simulate a usage limit") : []),
  ];
}
