import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find(existsSync);

/** Launches a Chromium that can resolve no host but 127.0.0.1, and the names under localhost that previews use. */
export function launchChromium() {
  if (!executablePath) throw new Error("There is no Chromium on the PATH: install chromium or google-chrome.");
  const args = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
  ];
  return chromium.launch({ executablePath, args });
}
