/** The input for messages and commands. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { hasThread } from "../../timeline/analysis.ts";
import type { ChannelView, CommandView } from "../../view.ts";
import { usePage } from "../context.ts";
import { Icon, IconButton } from "../icon.tsx";
import { type Item, usePicker } from "../picker.tsx";
import { encodeFile } from "../api.ts";
import { CommandLine } from "./command-line.tsx";
import { type CommandDraft, matchingCommands, parseDraft, newDraft } from "./command-draft.ts";
import type { Draft, UpdateDraft } from "./drafts.ts";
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
  readonly draft: Draft;
  readonly onChange: UpdateDraft;
  readonly onEditLast: () => void;
}

export function Composer({ draft, onChange, onEditLast }: Props): JSX.Element {
  const { view, channel, messages, dispatch } = usePage();
  const { text, files, command: commandDraft } = draft;
  const replyTo = messages.find(({ id }) => id === draft.replyTo) ?? null;
  const [dismissed, setDismissed] = useState<string | null>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  const fileInput = useRef<HTMLInputElement>(null);
  const hadCommand = useRef(false);
  useLayoutEffect(() => {
    if (hadCommand.current) box.current?.focus();
    hadCommand.current = commandDraft !== null;
  }, [commandDraft === null]);
  const attach = (more: Iterable<File>): void => {
    const added = [...more];
    onChange((current) => ({ files: [...current.files, ...added] }));
  };
  useDroppedFiles(attach);

  const type = (typed: string): void => {
    const command = parseDraft(typed, view.commands);
    onChange({ command, text: command ? "" : typed });
    setDismissed(null);
  };
  const run = async (sent: CommandDraft): Promise<void> => {
    const { command, values, file } = sent;
    const request = { kind: "command", channelId: channel.id, name: command.name, values } as const;
    onChange({ command: null });
    if (!(await dispatch(async () => ({ ...request, file: file && (await encodeFile(file)) }))))
      onChange((current) => ({ command: current.command ?? sent }));
  };
  const say = async (): Promise<void> => {
    if (text.trim() === "" && files.length === 0) return;
    const request = { kind: "say", channelId: channel.id, text, replyTo: replyTo?.id ?? null } as const;
    onChange({ text: "", files: [], replyTo: null });
    if (await dispatch(async () => ({ ...request, files: await Promise.all(files.map(encodeFile)) }))) return;
    onChange((current) => ({
      text: [text, current.text].filter(Boolean).join("\n"),
      files: [...files, ...current.files],
      replyTo: current.replyTo ?? request.replyTo,
    }));
  };
  const choose = (command: CommandView): void => {
    onChange({ text: "", command: newDraft(command) });
    if (text === `/${command.name}` && command.options.length === 0) void run(newDraft(command));
  };

  const isMentioning = PARTIAL_MENTION.test(text);
  const items: Item[] = isMentioning
    ? [
        {
          label: "@pi",
          detail: "The coding agent",
          pick: () => onChange({ text: text.replace(PARTIAL_MENTION, "@pi ") }),
        },
      ]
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
  if (commandDraft)
    return (
      <CommandLine
        key={channel.id}
        draft={commandDraft}
        onChange={(command) => onChange({ command })}
        onRun={() => void run(commandDraft)}
      />
    );
  return (
    <div class="composer">
      {picker.list}
      <PendingItems
        replyTo={replyTo}
        files={files}
        onReplyEnd={() => onChange({ replyTo: null })}
        onRemove={(at) => onChange({ files: files.toSpliced(at, 1) })}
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
