/** Where messages and commands are written. A draft follows the visitor from channel to channel. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChannelView, CommandView, MessageView } from "../../view.ts";
import { usePage } from "../context.ts";
import { Icon, IconButton } from "../icon.tsx";
import { type Item, usePicker } from "../picker.tsx";
import { encode } from "../server.ts";
import { CommandLine } from "./command-line.tsx";
import { type CommandDraft, commandsFor, draftIn, draftOf } from "./drafts.ts";
import { isPlainEnter } from "./keys.ts";
import { useDroppedFiles, Waiting } from "./waiting.tsx";

const PLACEHOLDERS: Readonly<Record<ChannelView["kind"], string>> = {
  channel: "Mention @pi, or type / for commands",
  forum: "Start a post that mentions @pi",
  thread: "Write to pi, or type /",
  dm: "Write to pi, or type /",
};
const HALF_A_MENTION = /(?<=^|\s)@p?$/;

interface Props {
  readonly replyTo: MessageView | null;
  readonly onReplyEnd: () => void;
  readonly onEditLast: () => void;
}

export function Composer({ replyTo, onReplyEnd, onEditLast }: Props): JSX.Element {
  const { view, channel, act } = usePage();
  const [text, setText] = useState("");
  const [files, setFiles] = useState<readonly File[]>([]);
  const [draft, setDraft] = useState<CommandDraft | null>(null);
  const [dismissed, setDismissed] = useState<string | null>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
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
    const next = draftIn(typed, view.commands);
    setDraft(next);
    setText(next ? "" : typed);
    setDismissed(null);
  };
  const run = async (sent: CommandDraft): Promise<void> => {
    const { command, values, file } = sent;
    const about = { kind: "command", channelId: channel.id, name: command.name, values } as const;
    setDraft(null);
    if (!(await act(async () => ({ ...about, file: file && (await encode(file)) })))) setDraft((now) => now ?? sent);
  };
  const say = async (): Promise<void> => {
    if (text.trim() === "" && files.length === 0) return;
    const about = { kind: "say", channelId: channel.id, text, replyTo: replyTo?.id ?? null } as const;
    setText("");
    setFiles([]);
    onReplyEnd();
    if (await act(async () => ({ ...about, files: await Promise.all(files.map(encode)) }))) return;
    setText((now) => [text, now].filter(Boolean).join("\n"));
    attach(files);
  };
  const choose = (command: CommandView): void => {
    setText("");
    if (text === `/${command.name}` && command.options.length === 0) void run(draftOf(command));
    else setDraft(draftOf(command));
  };

  const isMentioning = HALF_A_MENTION.test(text);
  const items: Item[] = isMentioning
    ? [{ label: "@pi", detail: "The coding agent", pick: () => setText(text.replace(HALF_A_MENTION, "@pi ")) }]
    : commandsFor(text, view.commands).map((command) => ({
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

  if (draft) return <CommandLine draft={draft} onChange={setDraft} onRun={() => void run(draft)} />;
  return (
    <div class="composer">
      {picker.list}
      <Waiting
        replyTo={replyTo}
        files={files}
        onReplyEnd={onReplyEnd}
        onRemove={(at) => setFiles(files.toSpliced(at, 1))}
      />
      <div class="line">
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget: input }) => {
            attach(input.files ?? []);
            input.value = "";
            box.current?.focus();
          }}
        />
        <IconButton name="plus" label="Attach files" onClick={() => chooser.current?.click()} />
        <textarea
          ref={box}
          rows={1}
          aria-label="Message"
          aria-autocomplete="list"
          {...picker.aria}
          placeholder={PLACEHOLDERS[channel.kind]}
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
