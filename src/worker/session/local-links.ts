/** Markdown links to files on the machine, which a person in a chat cannot follow. */
import { isAbsolute, relative, resolve } from "node:path";
import { unescape } from "node:querystring";

/** The first group is code, which is left alone. */
const CODE_OR_LINK =
  /(```[^]*?(?:```|$)|~~~[^]*?~~~|`[^`\n]*`)|(!?)(?<![a-zA-Z\d\]])\[([^\]\n]{0,500})\]\((?:<([^>\n]+)>|((?:[^()\s]|\([^()\s]*\))+))(?: "[^"\n]*")?\)/g;
const REMOTE = /^(#|\/\/|[a-z][a-z\d+-]*:(?!\d+([:-]\d+)?$))/i;

/** Markdown links to files on the machine, which a person in a chat cannot follow. */
interface LocalLinks {
  /** Each local link is replaced by its path, which is relative to the working folder if it is inside. */
  readonly text: string;
  /** The absolute paths of the embedded images that are inside the working folder. */
  readonly images: readonly string[];
}

export function resolveLocalLinks(markdown: string, folder: string): LocalLinks {
  const images = new Set<string>();
  const replace = (whole: string, code?: string, bang?: string, label = "", angled?: string, bare = ""): string => {
    const target = (angled ?? bare).replace(/^(file:\/\/|sandbox:)/, "");
    // Without a dot or a slash it is more likely code, such as `handlers[name](event)`.
    if (code !== undefined || REMOTE.test(target) || !/[./]/.test(target)) return whole;
    const path = resolve(folder, unescape(target).replace(/#L(\d+)(?:-L?(\d+))?$/, toLineSuffix));
    const inside = relative(folder, path);
    const shown = inside.startsWith("../") || isAbsolute(inside) ? path : inside || ".";
    if (bang && shown === inside) images.add(path);
    const quoted = `\`${shown.replaceAll("`", "'")}\``;
    return shown.includes(label.replaceAll("`", "")) ? quoted : `${label} (${quoted})`;
  };
  return { text: markdown.replace(CODE_OR_LINK, replace), images: [...images] };
}

function toLineSuffix(_anchor: string, first: string, last?: string): string {
  return last ? `:${first}-${last}` : `:${first}`;
}
