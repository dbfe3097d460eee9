import type { Action, ActionResult, MessageView, View } from "../view.ts";
import { element, renderMarkup } from "./markup.ts";

function byId<Found extends HTMLElement>(id: string, kind: new () => Found): Found {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${id}.`);
  return found;
}

const log = byId("messages", HTMLElement);
const input = byId("text", HTMLInputElement);
const error = byId("error", HTMLElement);
const dialog = byId("form", HTMLDialogElement);
const formText = byId("form-text", HTMLTextAreaElement);
const query = `?secret=${encodeURIComponent(location.hash.slice(1))}`;

let view: View = { note: "", channels: [] };
let channelId = "";
/** Actions leave one at a time, so that they arrive in the order in which they were made. */
let sending = Promise.resolve();

function act(action: Action): void {
  sending = sending.then(async () => {
    const result: ActionResult = await fetch(`/api/act${query}`, { method: "POST", body: JSON.stringify(action) })
      .then((response) => response.json())
      .catch(() => ({ error: "tiller did not answer. Is it still running?" }));
    error.textContent = result.error ?? "";
    if (result.error && "text" in action) input.value ||= action.text;
    if (!result.form) return;
    byId("form-title", HTMLElement).textContent = result.form.title;
    formText.value = result.form.value;
    dialog.returnValue = "";
    dialog.showModal();
  });
}

function button(label: string, onClick: () => void): HTMLButtonElement {
  const made = element("button", label);
  made.addEventListener("click", onClick);
  return made;
}

/** An unchanged message keeps its element, and with it the keyboard's focus. */
const articles = new Map<string, { readonly json: string; readonly article: HTMLElement }>();

function articleFor(message: MessageView): HTMLElement {
  const json = JSON.stringify(message);
  const known = articles.get(message.id);
  if (known?.json === json) return known.article;
  const article = element(
    "article",
    ...renderMarkup(
      message.content || "pi is thinking…",
      (id) => view.channels.find((each) => each.id === id)?.name ?? id,
    ),
    ...message.files.map((name) => element("small", `Attached: ${name}`)),
    ...message.buttons.map((label) =>
      button(label, () => act({ kind: "press", channelId, messageId: message.id, label })),
    ),
  );
  article.classList.toggle("private", message.isPrivate);
  articles.set(message.id, { json, article });
  return article;
}

function show(id: string): void {
  channelId = id;
  const tabs = view.channels.map((channel) => {
    const tab = button(`${channel.isThread ? "↳" : "#"} ${channel.name}`, () => show(channel.id));
    tab.ariaCurrent = String(channel.id === id);
    return tab;
  });
  byId("channels", HTMLElement).replaceChildren(...tabs);
  input.placeholder = view.channels.find((each) => each.id === id)?.isThread ? "Go on, or steer" : "Give pi a task";
  input.focus();
  showMessages();
}

function showMessages(): void {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const wanted = view.channels.find(({ id }) => id === channelId)?.messages.map(articleFor) ?? [];
  for (const child of Array.from(log.children)) if (!wanted.some((article) => article === child)) child.remove();
  wanted.forEach(
    (article, index) => log.children[index] !== article && log.insertBefore(article, log.children[index] ?? null),
  );
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

const events = new EventSource(`/api/view${query}`);
events.addEventListener("message", ({ data }: MessageEvent<string>) => {
  const known = view.channels.length;
  view = JSON.parse(data) as View;
  byId("note", HTMLElement).textContent = view.note;
  if (view.channels.length > known) show(view.channels.at(-1)?.id ?? "");
  else showMessages();
});
events.addEventListener("error", () => (error.textContent = "Not connected. Open the link that tiller printed."));

byId("composer", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  act({ kind: "say", channelId, text: input.value });
  input.value = "";
});
dialog.addEventListener("close", () => {
  if (dialog.returnValue === "submit") act({ kind: "submit", channelId, text: formText.value });
});
