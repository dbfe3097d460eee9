/** Keeps what the user has not sent yet, for each channel. All but the attached files survives a reload. */
import { useStoredState } from "../stored-state.ts";
import { type CommandDraft, withoutLostFile } from "./command-draft.ts";

export interface Draft {
  readonly text: string;
  readonly files: readonly File[];
  /** The id of the message that it replies to. */
  readonly replyTo: string | null;
  readonly command: CommandDraft | null;
}

/** Changes the draft of the channel that was open when this function was made, even if another is open by now. */
export type UpdateDraft = (change: Partial<Draft> | ((current: Draft) => Partial<Draft>)) => void;

const EMPTY: Draft = { text: "", files: [], replyTo: null, command: null };

export function useDraft(channelId: string): [Draft, UpdateDraft] {
  const [drafts, setDrafts] = useStoredState<Readonly<Record<string, Draft>>>("drafts", {});
  const update: UpdateDraft = (change) =>
    setDrafts((all) => {
      const current = withoutLostFiles(all[channelId]);
      return { ...all, [channelId]: { ...current, ...(typeof change === "function" ? change(current) : change) } };
    });
  return [withoutLostFiles(drafts[channelId]), update];
}

/** A file is stored as an empty object. */
function withoutLostFiles(draft: Draft = EMPTY): Draft {
  const { files, command } = draft;
  return {
    ...draft,
    files: files.filter((file) => file instanceof File),
    command: command && withoutLostFile(command),
  };
}
