/**
 * Adds the text of issues and pull requests to the first message of a session. It becomes part of that message in the
 * session file, so after a crash pi has read either both or neither.
 */
import { createEvent } from "../../../protocol/events.ts";
import type { OpenSession } from "../../../worker/feature-api/session.ts";
import { events, type Item, QUOTED_LIMIT } from "../contract.ts";
import { recordIssue } from "./head.ts";
import { isPull, itemOf, readIssue, readLinked, readRemarks } from "./issues.ts";
import { explainOtherRepository, LOOKUP_TIMEOUT_MS, planForIssue } from "./placement.ts";
import { describeIssue, GITHUB_TOOL, quote } from "./quote.ts";
import { findLinks, isBareLink, isSameLink, type Link } from "./references.ts";
import { listRepositories, matchRepository } from "./repositories.ts";
import { setSource, sourceOf } from "./source.ts";

const LEAD = "The message above is about this, from GitHub.";
const BARE_LINK_LEAD =
  "The user sent only the link to this. For an issue, they want it resolved. For a pull request, they want its open review comments and failed checks fixed, or else a review.";

export function quoteIssues(open: OpenSession, ownText: string): Promise<string> | undefined {
  const { session, workspace } = open;
  const { record } = workspace;
  const source = sourceOf(record);
  const { item, repository } = source?.session === record.session ? source : {};
  const ofSource = item && repository ? { repository, number: item.number } : undefined;
  const links = findLinks(ownText);
  if (session.isStreaming || (!ofSource && links.length === 0)) return undefined;
  const isFirst = !session.sessionManager
    .getBranch()
    .some((entry) => entry.type === "message" && entry.message.role === "user");
  return isFirst ? readQuotes(open, ofSource, links, isBareLink(ownText)) : undefined;
}

async function readQuotes(
  open: OpenSession,
  ofSource: Link | undefined,
  links: readonly Link[],
  isBare: boolean,
): Promise<string> {
  const { workspace, inform, warnOnce } = open;
  const signal = AbortSignal.timeout(LOOKUP_TIMEOUT_MS);
  const others = (await keepProjectLinks(open, links, signal)).filter(
    (link) => !ofSource || !isSameLink(link, ofSource),
  );
  const wanted = [ofSource ?? [], others].flat();
  if (wanted.length > QUOTED_LIMIT)
    warnOnce(
      `A message brings the text of ${QUOTED_LIMIT} links. pi can read the others with its ${GITHUB_TOOL} tool.`,
    );
  const [quotes, alsoQuoted]: [string[], Item[]] = [[], []];
  for (const link of wanted.slice(0, QUOTED_LIMIT)) {
    const { repository } = link;
    const issue = await (link === ofSource ? readIssue(link, signal) : readLinked(link, true, signal));
    if (issue instanceof Error) {
      warnOnce(`pi has only the link, not its text: ${issue.message}`);
      continue;
    }
    const lead = isBare && link === wanted[0] ? BARE_LINK_LEAD : LEAD;
    quotes.push(quote(lead, describeIssue(issue, await readRemarks(repository, issue, signal))));
    if (link === ofSource) continue;
    alsoQuoted.push(itemOf(issue));
    // The thread began with a job or was cleared, so this is the issue that its next pull request is for.
    const { record } = workspace;
    if (link !== wanted[0] || isPull(issue) || sourceOf(record)?.head) continue;
    const source = { ...planForIssue(issue), item: itemOf(issue), repository, session: record.session ?? 0 };
    const stored = { ...source, isBareLink: isBare, isAnnounced: true };
    setSource(workspace, stored);
    recordIssue(workspace, stored);
  }
  if (alsoQuoted.length > 0) inform(createEvent(events["also-quoted"], { items: alsoQuoted }));
  return quotes.join("\n\n");
}

/** Any other link stays in the message as it is. The thread is told of one on GitHub, whose text a person may expect. */
async function keepProjectLinks(
  { workspace, projects, warnOnce }: OpenSession,
  links: readonly Link[],
  signal: AbortSignal,
): Promise<Link[]> {
  const { project } = workspace.record;
  const repositories = links.length > 0 ? await listRepositories(project.folder, signal) : [];
  const hosts = ["github.com", ...repositories.map(({ host }) => host)];
  const kept: Link[] = [];
  for (const sameRepository of Map.groupBy(links, ({ repository }) => JSON.stringify(repository)).values()) {
    const wanted = sameRepository[0]?.repository;
    if (!wanted || !hosts.includes(wanted.host)) continue;
    const repository = await matchRepository(repositories, wanted, signal);
    if (repository) kept.push(...sameRepository.map(({ number }) => ({ repository, number })));
    else
      warnOnce(
        `pi has only the link, not its text: ${await explainOtherRepository(wanted, project, projects, signal)}`,
      );
  }
  return kept;
}
