/** The box that a message is written in, with its files and what it replies to. */
import type { FileToSend, MessageView } from "../view.ts";
import { byId } from "./markup.ts";

export interface Draft {
  readonly text: string;
  readonly files: Promise<FileToSend[]>;
  readonly replyTo: string | null;
}

export const input = byId("text", HTMLTextAreaElement);
const form = byId("composer", HTMLFormElement);
const picker = byId("files", HTMLInputElement);

let files: File[] = [];
let replyTo: MessageView | null = null;

function setPending(nextFiles: File[], nextReplyTo: MessageView | null): void {
  [files, replyTo] = [nextFiles, nextReplyTo];
  const parts = [...(replyTo ? [`Replying to ${replyTo.author}`] : []), ...files.map(({ name }) => `📎 ${name}`)];
  byId("pending-text", HTMLElement).textContent = parts.join(" · ");
  byId("pending", HTMLElement).hidden = parts.length === 0;
  input.focus();
}

export function startReply(message: MessageView): void {
  setPending(files, message);
}

function encode(file: File): Promise<FileToSend> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () =>
      resolve({ name: file.name, base64: (reader.result as string).split(",")[1] ?? "" }),
    );
    reader.addEventListener("error", reject);
    reader.readAsDataURL(file);
  });
}

export function onSend(take: (draft: Draft) => void): void {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (input.value.trim() === "" && files.length === 0) return;
    take({ text: input.value, files: Promise.all(files.map(encode)), replyTo: replyTo?.id ?? null });
    input.value = "";
    setPending([], null);
  });
}

input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
input.addEventListener("paste", ({ clipboardData }) =>
  setPending([...files, ...(clipboardData?.files ?? [])], replyTo),
);
picker.addEventListener("change", () => {
  setPending([...files, ...(picker.files ?? [])], replyTo);
  picker.value = "";
});
byId("attach", HTMLElement).addEventListener("click", () => picker.click());
byId("pending-clear", HTMLElement).addEventListener("click", () => setPending([], null));
