/** Reads the ways in which people name an issue, a pull request or a branch. */
import { parseRemoteUrl, type Repository } from "../../github/worker/api.ts";

/** An issue or a pull request. They share their numbers, and GitHub redirects a link of the wrong kind. */
export interface Link {
  readonly repository: Repository;
  readonly number: number;
}

export type Reference =
  | ({ readonly kind: "link" } & Link)
  /** `repository` is `OWNER/NAME`. Without it, the number is one of the project's main repository. */
  | { readonly kind: "number"; readonly number: number; readonly repository?: string }
  | { readonly kind: "branch"; readonly name: string; readonly repository?: Repository };

const REPOSITORY = String.raw`(?:https?://)?([\w-]+(?:\.[\w-]+)+(?::\d+)?/[\w.-]+/[\w.-]+)`;
const LINK = new RegExp(String.raw`(?<![\w./=@-])${REPOSITORY}/(?:issues|pulls?)/(\d{1,9})(?![\da-z])`, "gi");
const BRANCH_LINK = new RegExp(String.raw`^${REPOSITORY}/tree/([^?#]+?)/?(?:[?#].*)?$`, "i");
const NUMBER = /^(?:([\w-]+\/[\w.-]+)#|(?:(?:issue|pr|pull request) +)?#?)(\d{1,9})[.,]?$/i;

/** Each once, in the order of the text. Links in a code block are part of a log or of code, and do not count. */
export function findLinks(text: string): Link[] {
  const links = [...text.replace(/```[^]*?```/g, " ").matchAll(LINK)].flatMap(([, address, number]) => {
    const repository = parseRemoteUrl(`https://${address}`);
    return repository ? { repository, number: Number(number) } : [];
  });
  return links.filter((link, index) => links.findIndex((other) => isSameLink(link, other)) === index);
}

/** Whether the text has no word besides links and mentions. */
export function isBareLink(text: string): boolean {
  return !/[\p{L}\p{N}]/u.test(text.replace(/\S*\/(?:issues|pulls?)\/\d\S*|<@\S+>/g, ""));
}

/** Reads the `from` option. Throws if it is an address of anything else. */
export function parseFrom(typed: string): Reference {
  const text = typed.trim().replace(/^[<`"']+|[>`"']+$/g, "");
  const [link] = findLinks(text);
  if (link) return { kind: "link", ...link };
  const [, named, number] = NUMBER.exec(text) ?? [];
  if (number !== undefined) return { kind: "number", number: Number(number), ...(named && { repository: named }) };
  const [, address, branch] = BRANCH_LINK.exec(text) ?? [];
  const repository = address === undefined ? undefined : parseRemoteUrl(`https://${address}`);
  if (repository && branch) return { kind: "branch", name: decode(branch), repository };
  if (/^https?:|^(?:www\.)?github\.com\/|^#/i.test(text))
    throw new Error(
      "`from` is not the link or the number of an issue or a pull request. Send it again with a link such as https://github.com/OWNER/NAME/issues/12, a number, or a branch's name.",
    );
  return { kind: "branch", name: text.replace(/^refs\/heads\//, "") };
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function fullNameOf({ owner, name }: Repository): string {
  return `${owner}/${name}`;
}

/** GitHub ignores the case of a name. */
export function isSameRepository(a: Repository, b: Repository): boolean {
  return a.host === b.host && fullNameOf(a).toLowerCase() === fullNameOf(b).toLowerCase();
}

export function isSameLink(a: Link, b: Link): boolean {
  return a.number === b.number && isSameRepository(a.repository, b.repository);
}
