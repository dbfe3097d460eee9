/** The page's layout: channels, chat and timeline. On a narrow screen, the channels and the timeline are drawers. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { FormView, MessageView, View } from "../view.ts";
import { Form } from "./chat/form.tsx";
import { type Drawer, Header } from "./chat/header.tsx";
import { Hints } from "./chat/hints.tsx";
import { MessageList } from "./chat/message-list.tsx";
import { Composer } from "./composer/composer.tsx";
import { focusComposer, type Page, PageContext } from "./context.ts";
import { send } from "./api.ts";
import { Sidebar } from "./sidebar.tsx";
import { Panel } from "./timeline/panel.tsx";

export function App({ view }: { readonly view: View }): JSX.Element | null {
  const [channelId, setChannelId] = useState("");
  const [drawer, setDrawer] = useState<Drawer | null>(null);
  const [error, setError] = useState("");
  const [form, setForm] = useState<FormView | null>(null);
  const [replyTo, setReplyTo] = useState<MessageView | null>(null);
  const [editing, setEditing] = useState<string | null>(null);

  const open = (id: string): void => {
    setChannelId(id);
    setDrawer((shown) => (shown === "channels" ? null : shown));
    setReplyTo(null);
    setEditing(null);
    focusComposer();
  };
  const dispatch: Page["dispatch"] = async (action) => {
    setError("");
    const result = await send(action);
    if (result.error) setError(result.error);
    if (result.form) setForm(result.form);
    return !result.error;
  };

  // Only this user creates threads, so the page opens each new thread as it appears.
  const newest = view.channels.findLast(({ kind }) => kind === "thread")?.id;
  useLayoutEffect(() => open(newest ?? ""), [newest]);

  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => root.current?.querySelector<HTMLElement>(`#${drawer} button`)?.focus(), [drawer]);
  const onKeyDown = ({ key, defaultPrevented }: KeyboardEvent): void => {
    if (key !== "Escape" || defaultPrevented || form) return;
    setDrawer(null);
    setReplyTo(null);
    focusComposer();
  };

  const channel = view.channels.find(({ id }) => id === channelId) ?? view.channels[0];
  if (!channel) return null;
  const editLast = (): void => setEditing(channel.messages.findLast(({ isMine }) => isMine)?.id ?? null);
  return (
    <PageContext.Provider value={{ view, channel, open, dispatch }}>
      <div class="app" data-drawer={drawer} ref={root} onKeyDown={onKeyDown}>
        <Sidebar />
        <div class="backdrop" onClick={() => setDrawer(null)} />
        <main>
          <Header drawer={drawer} onToggle={(which) => setDrawer(drawer === which ? null : which)} />
          <MessageList key={channel.id} editing={editing} onEdit={setEditing} onReply={setReplyTo} />
          <Hints />
          <p class="error" role="alert">
            {error}
          </p>
          <Composer replyTo={replyTo} onReplyEnd={() => setReplyTo(null)} onEditLast={editLast} />
        </main>
        <Panel />
        {form && <Form key={form.id} form={form} error={error} onClose={() => setForm(null)} />}
      </div>
    </PageContext.Provider>
  );
}
