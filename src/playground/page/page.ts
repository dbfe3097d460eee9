import type { Action, ChannelView, MessageView, View } from "../view.ts";
import { renderArticle } from "./article.ts";
import { input, onSend, startReply } from "./composer.ts";
import { button, byId } from "./markup.ts";
import { address, send } from "./server.ts";

const SIGN = { channel: "#", forum: "☰", thread: "↳", dm: "@" } as const;
const HINT = {
  channel: "Mention @pi with a task",
  forum: "Start a post that mentions @pi",
  thread: "Go on, or steer",
  dm: "Write to pi",
} as const;

const log = byId("messages", HTMLElement);
const error = byId("error", HTMLElement);
const dialog = byId("form", HTMLDialogElement);
const formText = byId("form-text", HTMLTextAreaElement);

let view: View = { note: "", presence: "", names: {}, channels: [] };
let channelId = "";
let onFormSubmit: (text: string) => void = () => {};

function openForm(title: string, value: string, then: (text: string) => void): void {
  byId("form-title", HTMLElement).textContent = title;
  formText.value = value;
  onFormSubmit = then;
  dialog.returnValue = "";
  dialog.showModal();
}

function act(action: Action | Promise<Action>, typed: string = ""): void {
  const where = channelId;
  void send(action).then(({ error: refusal = "", form }) => {
    error.textContent = refusal;
    if (refusal) input.value ||= typed;
    if (form) openForm(form.title, form.value, (text) => act({ kind: "submit", channelId: where, text }, text));
  });
}

function nameOf(id: string): string {
  return view.names[id] ?? id;
}

/** An unchanged message keeps its element, and with it the keyboard's focus. */
const articles = new Map<string, { readonly json: string; readonly article: HTMLElement }>();

function articleFor(message: MessageView): HTMLElement {
  const json = JSON.stringify(message);
  const known = articles.get(message.id);
  if (known?.json === json) return known.article;
  const about = { channelId, messageId: message.id };
  const asTyped = message.content.replace(/<@(\d+)>/g, (_all, id: string) => `@${nameOf(id)}`);
  const article = renderArticle(message, nameOf, {
    press: (label) => act({ kind: "press", ...about, label }),
    reply: () => startReply(message),
    edit: () => openForm("Edit message", asTyped, (text) => act({ kind: "edit", ...about, text }, text)),
    remove: () => act({ kind: "delete", ...about }),
    ask: () => act({ kind: "ask", ...about }),
  });
  articles.set(message.id, { json, article });
  return article;
}

function show({ id, kind }: ChannelView): void {
  channelId = id;
  const tabs = view.channels.map((channel) => {
    const tab = button(`${SIGN[channel.kind]} ${channel.name}`, () => show(channel));
    tab.ariaCurrent = String(channel.id === id);
    return tab;
  });
  byId("channels", HTMLElement).replaceChildren(...tabs);
  tabs.find(({ ariaCurrent }) => ariaCurrent === "true")?.scrollIntoView({ inline: "nearest", block: "nearest" });
  input.placeholder = HINT[kind];
  if (input.value === "" || input.value === "@pi ") input.value = kind === "channel" || kind === "forum" ? "@pi " : "";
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

const events = new EventSource(address("view"));
events.addEventListener("message", ({ data }: MessageEvent<string>) => {
  const known = view.channels.length;
  view = JSON.parse(data) as View;
  byId("note", HTMLElement).textContent = view.note;
  byId("presence", HTMLElement).textContent = view.presence && `pi is online: ${view.presence}`;
  const next =
    view.channels.length > known && (view.channels.findLast(({ kind }) => kind === "thread") ?? view.channels[0]);
  if (next) show(next);
  else showMessages();
});
events.addEventListener("error", () => (error.textContent = "Not connected. Open the link that tiller printed."));

onSend(({ text, files, replyTo }) => {
  const where = channelId;
  act(
    files.then((encoded) => ({ kind: "say", channelId: where, text, files: encoded, replyTo })),
    text,
  );
});
dialog.addEventListener("close", () => dialog.returnValue === "submit" && onFormSubmit(formText.value));
