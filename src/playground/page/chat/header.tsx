/** Shows the channel's name and, on a narrow screen, the buttons that open the two drawers. */
import type { JSX } from "preact";
import { isOn, NO_FLAGS, countMessages } from "../../timeline/analysis.ts";
import { usePage } from "../context.ts";
import { Icon } from "../icon.tsx";

export type Drawer = "channels" | "timeline";

interface Props {
  readonly drawer: Drawer | null;
  readonly onToggle: (drawer: Drawer) => void;
}

export function Header({ drawer, onToggle }: Props): JSX.Element {
  const { view, channel } = usePage();
  const flags = view.timeline.flags[channel.id] ?? NO_FLAGS;
  const { read, sent } = countMessages(view.timeline.traces);
  const toggle = (which: Drawer): object => ({
    "aria-controls": which,
    "aria-expanded": drawer === which,
    onClick: () => onToggle(which),
  });
  return (
    <header class="bar">
      <button class="icon-button to-channels" aria-label="Channels" {...toggle("channels")}>
        <Icon name="menu" />
      </button>
      <Icon name={channel.kind} />
      <h2>{channel.name}</h2>
      {view.isScripted && <span class="tag scripted">Scripted model</span>}
      <button class="to-timeline" aria-label={`Timeline: ${read} of ${sent} read`} {...toggle("timeline")}>
        <i class={`indicator session ${isOn(flags.session) ? "on" : ""}`} />
        <i class={`indicator agent ${isOn(flags.agent) ? "on" : ""}`} />
        Timeline
      </button>
    </header>
  );
}
