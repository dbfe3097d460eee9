/** The page's layout: channels, chat and timeline. On a narrow screen, the channels and the timeline are drawers. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { countMessages, isOn, NO_FLAGS } from "../timeline/analysis.ts";
import type { FormView } from "../view.ts";
import { send, TAB_ID } from "./api.ts";
import { Form } from "./chat/form.tsx";
import { Hints, SwitchReminder } from "./chat/hints.tsx";
import { MessageList } from "./chat/message-list.tsx";
import { Composer } from "./composer/composer.tsx";
import { useDraft } from "./composer/drafts.ts";
import { focusComposer, type Page, PageContext, usePage } from "./context.ts";
import { Icon } from "./icon.tsx";
import { Sidebar } from "./sidebar.tsx";
import { useStoredState } from "./stored-state.ts";
import { Panel } from "./timeline/panel.tsx";

export function App({ view, isDisconnected }: Pick<Page, "view" | "isDisconnected">): JSX.Element | null {
  const threads = view.channels.filter(({ kind }) => kind === "thread");
  const [channelId, setChannelId] = useStoredState("channel", threads.at(-1)?.id ?? "");
  const [drawer, setDrawer] = useState<Drawer | null>(null);
  const [error, setError] = useState("");
  const [form, setForm] = useState<FormView | null>(null);
  const [editing, setEditing] = useState<string | null>(null);

  const channel = view.channels.find(({ id }) => id === channelId) ?? view.channels[0];
  const [draft, updateDraft] = useDraft(channel?.id ?? "");
  /** Since their last action, the user has typed something or opened another channel. */
  const hasMovedOn = useRef(false);

  const open = (id: string): void => {
    hasMovedOn.current = true;
    setChannelId(id);
    setDrawer((shown) => (shown === "channels" ? null : shown));
    setEditing(null);
    setError("");
    focusComposer();
  };
  const dispatch: Page["dispatch"] = async (action) => {
    hasMovedOn.current = false;
    setError("");
    const result = await send(action);
    if (result.error) setError(result.error);
    if (result.form) setForm(result.form);
    return !result.error;
  };

  // A new thread opens in the tab that caused it, and in no other.
  const ownThreadIds = threads.filter(({ tabId }) => tabId === TAB_ID).map(({ id }) => id);
  const knownThreadIds = useRef(new Set<string>());
  useLayoutEffect(() => {
    const caused = ownThreadIds.findLast((id) => !knownThreadIds.current.has(id));
    for (const id of ownThreadIds) knownThreadIds.current.add(id);
    if (caused !== undefined && !hasMovedOn.current) open(caused);
  }, [ownThreadIds.join()]);
  useLayoutEffect(focusComposer, []);

  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => root.current?.querySelector<HTMLElement>(`#${drawer} button`)?.focus(), [drawer]);
  const onKeyDown = ({ key, defaultPrevented }: KeyboardEvent): void => {
    if (key !== "Escape" || defaultPrevented || form) return;
    setDrawer(null);
    updateDraft({ replyTo: null });
    focusComposer();
  };

  if (!channel) return null;
  const parent = view.channels.find(({ id }) => id === channel.parentId);
  const messages = [...(parent?.messages.filter(({ id }) => id === channel.id) ?? []), ...channel.messages];
  const editLast = (): void => setEditing(messages.findLast(({ isMine }) => isMine)?.id ?? null);
  return (
    <PageContext.Provider value={{ view, isDisconnected, channel, messages, open, dispatch }}>
      <div
        class="app"
        data-drawer={drawer}
        ref={root}
        onKeyDown={onKeyDown}
        onInput={() => (hasMovedOn.current = true)}
        onClickCapture={ignoreRepeatedClick}
      >
        <Sidebar />
        <div class="backdrop" onClick={() => setDrawer(null)} />
        <main>
          <Header drawer={drawer} onToggle={(which) => setDrawer(drawer === which ? null : which)} />
          <MessageList
            key={channel.id}
            editing={editing}
            onEdit={setEditing}
            onReply={(replyTo) => updateDraft({ replyTo })}
          />
          <SwitchReminder />
          <Hints />
          <p class="error" role="alert">
            {error}
          </p>
          <Composer draft={draft} onChange={updateDraft} onEditLast={editLast} />
        </main>
        <Panel />
        {form && <Form key={form.id} form={form} error={error} onClose={() => setForm(null)} />}
      </div>
    </PageContext.Provider>
  );
}

/** The second click of a double click would press a button again, or press the one that has just taken its place. */
function ignoreRepeatedClick(event: MouseEvent): void {
  const { detail, target } = event;
  if (detail < 2 || !(target instanceof Element) || !target.closest("button, [role=option]")) return;
  event.preventDefault();
  event.stopPropagation();
  // The press has moved the focus to the button, where Enter would press it.
  if (target.closest(".hints, .cards, .row")) focusComposer();
}

// Shows the channel's name and, on a narrow screen, the buttons that open the two drawers.

type Drawer = "channels" | "timeline";

interface Props {
  readonly drawer: Drawer | null;
  readonly onToggle: (drawer: Drawer) => void;
}

function Header({ drawer, onToggle }: Props): JSX.Element {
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
