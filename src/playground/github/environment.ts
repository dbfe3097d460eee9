/** Points the real gh and the real git at the stand-in for GitHub. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const URL_PREFIXES = ["https://github.com/", "git@github.com:", "ssh://git@github.com/"];

interface Endpoints {
  readonly socket: string;
  readonly token: string;
  readonly repositoriesFolder: string;
}

/** Writes the configuration of both programs into `folder`, and returns the variables that select it. */
export function writeClientConfig(
  folder: string,
  { socket, token, repositoriesFolder }: Endpoints,
): Record<string, string> {
  const ghFolder = join(folder, "gh");
  mkdirSync(ghFolder, { recursive: true });
  // gh sends the requests for every host to this socket, without TLS.
  writeFileSync(join(ghFolder, "config.yml"), `version: "1"\nhttp_unix_socket: ${JSON.stringify(socket)}\n`);

  // The worker sets GIT_CONFIG_COUNT and GIT_CONFIG_PARAMETERS for its own commands, so these settings need a file.
  const gitConfig = join(folder, "gitconfig");
  const lines = [
    `[url ${JSON.stringify(`${repositoriesFolder}/`)}]`,
    ...URL_PREFIXES.flatMap((prefix) => [`insteadOf = ${prefix}`, `pushInsteadOf = ${prefix}`]),
    // GIT_CONFIG_GLOBAL hides the user's own files, which hold the identity for commits.
    "[include]",
    "path = ~/.config/git/config",
    "path = ~/.gitconfig",
  ];
  writeFileSync(gitConfig, `${lines.join("\n")}\n`);

  return {
    GH_CONFIG_DIR: ghFolder,
    GH_TOKEN: token,
    GH_NO_UPDATE_NOTIFIER: "1",
    GH_NO_EXTENSION_UPDATE_NOTIFIER: "1",
    GH_TELEMETRY: "false",
    GIT_CONFIG_GLOBAL: gitConfig,
    GIT_ALLOW_PROTOCOL: "file",
  };
}
