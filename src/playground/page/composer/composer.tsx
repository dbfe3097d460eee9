/** The input for messages and commands. Its draft is kept when the user switches channels and, without its files, across a reload. */
import type { JSX } from "preact";
import { type Dispatch, type StateUpdater, useLayoutEffect, useRef, useState } from "preact/hooks";
import { hasThread } from "../../timeline/analysis.ts";
import type { ChannelView, CommandView, MessageView } from "../../view.ts";
import { usePage } from "../context.ts";
import { Icon, IconButton } from "../icon.tsx";
import { type Item, usePicker } from "../picker.tsx";
import { encodeFile } from "../api.ts";
import { useStoredState } from "../stored-state.ts";
import { CommandLine } from "./command-line.tsx";
import { type CommandDraft, matchingCommands, parseDraft, newDraft, withoutLostFile } from "./drafts.ts";
import { isPlainEnter } from "./keys.ts";
import { useDroppedFiles, PendingItems } from "./pending-items.tsx";

const PLACEHOLDERS: Readonly<Record<ChannelView["kind"], string>> = {
  channel: "Mention @pi, or type /",
  forum: "Start a post that mentions @pi",
  thread: "Write to pi, or type /",
  dm: "Write to pi, or type /",
};
const PARTIAL_MENTION = /(?<=^|\s)@p?$/i;

interface Props {
  readonly replyTo: MessageView | null;
  readonly onReplyChange: Dispatch<StateUpdater<string | null>>;
  readonly onEditLast: () => void;
}

export function Composer({ replyTo, onReplyChange, onEditLast }: Props): JSX.Element {
  const { view, channel, dispatch } = usePage();
  const [text, setText] = useStoredState("text", "");
  const [files, setFiles] = useState<readonly File[]>([]);
  const [storedDraft, setDraft] = useStoredState<CommandDraft | null>("command", null);
  const draft = storedDraft && withoutLostFile(storedDraft);
  const [dismissed, setDismissed] = useState<string | null>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  const fileInput = useRef<HTMLInputElement>(null);
  const hadDraft = useRef(false);
  useLayoutEffect(() => {
    if (hadDraft.current) box.current?.focus();
    hadDraft.current = draft !== null;
  }, [draft === null]);
  const attach = (more: Iterable<File>): void => {
    const added = [...more];
    setFiles((known) => [...known, ...added]);
  };
  useDroppedFiles(attach);

  const type = (typed: string): void => {
    const next = parseDraft(typed, view.commands);
    setDraft(next);
    setText(next ? "" : typed);
    setDismissed(null);
  };
  const run = async (sent: CommandDraft): Promise<void> => {
    const { command, values, file } = sent;
    const request = { kind: "command", channelId: channel.id, name: command.name, values } as const;
    setDraft(null);
    if (!(await dispatch(async () => ({ ...request, file: file && (await encodeFile(file)) }))))
      setDraft((now) => now ?? sent);
  };
  const say = async (): Promise<void> => {
    if (text.trim() === "" && files.length === 0) return;
    const request = { kind: "say", channelId: channel.id, text, replyTo: replyTo?.id ?? null } as const;
    setText("");
    setFiles([]);
    onReplyChange(null);
    if (await dispatch(async () => ({ ...request, files: await Promise.all(files.map(encodeFile)) }))) return;
    setText((now) => [text, now].filter(Boolean).join("\n"));
    attach(files);
    onReplyChange((now) => now ?? request.replyTo);
  };
  const choose = (command: CommandView): void => {
    setText("");
    if (text === `/${command.name}` && command.options.length === 0) void run(newDraft(command));
    else setDraft(newDraft(command));
  };

  const isMentioning = PARTIAL_MENTION.test(text);
  const items: Item[] = isMentioning
    ? [{ label: "@pi", detail: "The coding agent", pick: () => setText(text.replace(PARTIAL_MENTION, "@pi ")) }]
    : matchingCommands(text, view.commands).map((command) => ({
        label: `/${command.name}`,
        detail: command.description,
        pick: () => choose(command),
      }));
  const picker = usePicker(isMentioning ? "Members" : "Commands", text === dismissed ? [] : items, () =>
    setDismissed(text),
  );
  const onKeyDown = (event: KeyboardEvent): void => {
    if (picker.onKey(event)) return;
    if (isPlainEnter(event)) void say();
    else if (event.key === "ArrowUp" && text === "") onEditLast();
    else return;
    event.preventDefault();
  };

  const needsMention = channel.kind === "thread" && !hasThread(view.timeline.traces, channel.id);
  if (draft) return <CommandLine draft={draft} onChange={setDraft} onRun={() => void run(draft)} />;
  return (
    <div class="composer">
      {picker.list}
      <PendingItems
        replyTo={replyTo}
        files={files}
        onReplyEnd={() => onReplyChange(null)}
        onRemove={(at) => setFiles(files.toSpliced(at, 1))}
      />
      <div class="line">
        <input
          ref={fileInput}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget: input }) => {
            attach(input.files ?? []);
            input.value = "";
            box.current?.focus();
          }}
        />
        <IconButton name="plus" label="Attach files" onClick={() => fileInput.current?.click()} />
        <textarea
          ref={box}
          rows={1}
          aria-label="Message"
          aria-autocomplete="list"
          {...picker.aria}
          placeholder={PLACEHOLDERS[needsMention ? "channel" : channel.kind]}
          value={text}
          onInput={({ currentTarget }) => type(currentTarget.value)}
          onKeyDown={onKeyDown}
          onPaste={({ clipboardData }) => attach(clipboardData?.files ?? [])}
        />
        <button class="icon-button" aria-label="Send" onClick={() => void say()}>
          <Icon name="send" />
        </button>
      </div>
    </div>
  );
}
