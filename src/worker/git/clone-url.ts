/** Decides which addresses `/project clone` accepts. An error never quotes the address, which may contain a password. */

export interface CloneSource {
  readonly url: string;
  /** The name that git would give the folder. */
  readonly name: string;
}

const HOST = /^(?:[a-z\d][a-z\d._-]*|\[[\da-f:]+\])$/i;
const USER = /^\w[\w.+-]*$/;
/** `[USER@]HOST:PATH`. A second colon, as in `ext::COMMAND`, would select one of git's remote helpers. */
const SCP_LIKE = /^(?:([^@/:]+)@)?([^@/:]+):(?![:-]|\/\/)([\w./~+%-]+)$/;
/** A forge takes an access token in place of the user's name. */
const TOKEN = /^(gh[a-z]_|github_pat_|glpat-)|^\w{32,}$/;

const UNSUPPORTED =
  "Only https and ssh addresses can be cloned, such as https://github.com/OWNER/NAME or git@github.com:OWNER/NAME.git.";
const HAS_PASSWORD =
  "That address contains a password or a token, which git would save in the clone. Give it without one, and let the machine sign in with an ssh key or `gh auth login`. Discord has seen that secret, so replace it.";

/** Throws if the address is not accepted. */
export function parseCloneUrl(typed: string): CloneSource {
  const text = typed
    .trim()
    .replace(/^git\s+clone\s+/, "")
    .replace(/^[<"'`](.*)[>"'`]$/, "$1");
  if (/^[^@/]*:[^@/]*@/i.test(text.replace(/^[a-z+]+:\/\//i, ""))) throw new Error(HAS_PASSWORD);
  if (/[\s\\\p{Cc}]/u.test(text)) throw new Error(UNSUPPORTED);
  const { url, user, host, path } = text.includes("://") ? splitUrl(text) : splitScpLike(text);
  if (TOKEN.test(user)) throw new Error(HAS_PASSWORD);
  const name = path.replace(/\/*(\.git)?\/*$/, "").replace(/^.*\//, "");
  if (!HOST.test(host) || (user !== "" && !USER.test(user)) || name === "") throw new Error(UNSUPPORTED);
  return { url, name };
}

type Parts = Readonly<Record<"url" | "user" | "host" | "path", string>>;

/** The query and the fragment of an address that was copied from a browser are dropped. */
function splitUrl(text: string): Parts {
  const url = URL.parse(text);
  if (url?.protocol !== "https:" && url?.protocol !== "ssh:") throw new Error(UNSUPPORTED);
  url.search = url.hash = "";
  return { url: url.href, user: url.username, host: url.hostname, path: url.pathname.replaceAll("%20", "-") };
}

function splitScpLike(text: string): Parts {
  const [, user = "", host = "", path = ""] = SCP_LIKE.exec(text) ?? [];
  if (/^(file|https?|git|ssh)$/i.test(host)) throw new Error(UNSUPPORTED);
  return { url: text, user, host, path };
}
