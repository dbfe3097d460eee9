/** Lists the channels and their threads, and shows which model is in use. */
import type { JSX } from "preact";
import { isOn, NO_FLAGS } from "../timeline/analysis.ts";
import type { ChannelView } from "../view.ts";
import { usePage } from "./context.ts";
import { Avatar, Icon } from "./icon.tsx";

export function Sidebar(): JSX.Element {
  const { channels, presence, isScripted, projects } = usePage().view;
  const list = (kinds: readonly ChannelView["kind"][]): JSX.Element[] =>
    channels
      .filter(({ kind }) => kinds.includes(kind))
      .flatMap((parent) => [parent, ...channels.filter(({ parentId }) => parentId === parent.id)])
      .map((channel) => <Entry key={channel.id} channel={channel} />);
  return (
    <nav id="channels" aria-label="Channels and threads">
      <h1>pi-tiller playground</h1>
      <div class="entries">
        <h2>Channels</h2>
        {list(["channel", "forum"])}
        <h2>Direct messages</h2>
        {list(["dm"])}
      </div>
      <footer>
        <div class={presence === null ? "presence" : "presence online"}>
          <Avatar isMine={false} />
          <p>
            <b>{presence === null ? "pi is offline" : "pi is online"}</b>
            <small>{isScripted ? "Scripted model, no AI" : `Your own model${presence ? `: ${presence}` : ""}`}</small>
          </p>
        </div>
        <small>
          Real edge, worker and pi, working in <b>{projects.join(", ")}</b>. The chat is a local stand-in for Discord.
        </small>
      </footer>
    </nav>
  );
}

function Entry({ channel }: { readonly channel: ChannelView }): JSX.Element {
  const { view, open, channel: current } = usePage();
  const { id, kind, name } = channel;
  return (
    <button class={`entry ${kind}`} aria-current={id === current.id} onClick={() => open(id)}>
      {kind !== "thread" && <Icon name={kind} />}
      <span>{name}</span>
      {isOn((view.timeline.flags[id] ?? NO_FLAGS).session) && <i class="indicator session on" title="pi is working" />}
    </button>
  );
}
