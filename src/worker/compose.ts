/** A message with its attachments, as pi gets it. */
import type { Image } from "../protocol/steering.ts";
import type { Download } from "./port.ts";

export interface Composed {
  /** Empty if there were only attachments, and none could be had. */
  readonly text: string;
  readonly images: Image[];
  /** For the author. */
  readonly problems: string[];
}

/** `blindModel` names the model if it cannot see images. */
export function compose(text: string, downloads: readonly Download[], blindModel: string | null): Composed {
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
    if (download.image && blindModel === null) images.push(download.image);
    else if (download.image) problems.push(`${blindModel} has no vision, so pi was only told where ${name} is saved.`);
  }
  const isEmpty = text === "" && downloads.every((download) => "problem" in download);
  return { text: isEmpty ? "" : [text, notes.join("\n")].filter(Boolean).join("\n\n"), images, problems };
}
