import type { JSX } from "preact";

const PATHS = {
  channel: "M10 4 7.5 20M16.5 4 14 20M4.5 9h16M3.5 15h16",
  thread: "M4 5h16v11H10l-4 4v-4H4zM8 9h8M8 12h5",
  forum: "M3 4h13v9H8l-3 3v-3H3zM19 9h2v9h-2v3l-3-3h-6v-2",
  dm: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4 20c1-6 15-6 16 0",
  menu: "M4 6h16M4 12h16M4 18h16",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  send: "M4 4l17 8-17 8 3-8zM7 12h7",
  reply: "M9 6 4 11l5 5M4 11h10a6 6 0 0 1 6 6v2",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  react: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M8 14c2 3 6 3 8 0M9 9v1M15 9v1",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  down: "M6 9l6 6 6-6",
} as const;

export function Icon({ name }: { readonly name: keyof typeof PATHS }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface Props {
  readonly name: keyof typeof PATHS;
  readonly label: string;
  readonly onClick: () => void;
}

export function IconButton({ name, label, onClick }: Props): JSX.Element {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon name={name} />
    </button>
  );
}

export function Avatar({ isMine }: { readonly isMine: boolean }): JSX.Element {
  return (
    <span class={isMine ? "avatar mine" : "avatar"} aria-hidden="true">
      {isMine ? "Y" : "π"}
    </span>
  );
}
