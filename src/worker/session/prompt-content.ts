/** Combines a message's text and its attachments into the prompt that pi receives. */
import type { Image } from "../../protocol/steering.ts";
import type { Download } from "./pi-adapter.ts";

export interface PromptContent {
  /** Empty if the message had only attachments, and none of them could be downloaded. */
  readonly text: string;
  readonly images: Image[];
  /** Sentences that tell the message's author which attachments could not be used. */
  readonly problems: string[];
}

/** `textOnlyModel` is the name of the session's model if that model cannot see images. */
export function buildPromptContent(
  text: string,
  downloads: readonly Download[],
  textOnlyModel: string | null,
): PromptContent {
  const notes: string[] = [];
  const images: Image[] = [];
  const problems: string[] = [];
  for (const download of downloads) {
    const name = JSON.stringify(download.name);
    if ("problem" in download) {
      problems.push(`The attachment ${name} could not be used: ${download.problem}`);
      notes.push(`The attachment ${name} could not be downloaded.`);
      continue;
    }
    notes.push(`The attachment ${name} is saved at ${download.path}`);
    if (download.image && textOnlyModel === null) images.push(download.image);
    else if (download.image)
      problems.push(`${textOnlyModel} has no vision, so pi was only told where ${name} is saved.`);
  }
  const isEmpty = text === "" && downloads.every((download) => "problem" in download);
  return { text: isEmpty ? "" : [text, notes.join("\n")].filter(Boolean).join("\n\n"), images, problems };
}
