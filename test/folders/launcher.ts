// Starts programs through one small shell. A sequence starts about a thousand, and a large Node process takes several
// times as long to fork as git takes to run. They also run one at a time, so a seed always gives the same order.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, openSync, readFileSync, readSync, realpathSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { quoteForShell } from "../../src/host/shell.ts";

export const SCRATCH = realpathSync(mkdtempSync(join(tmpdir(), "tiller-folders-")));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

const [COMMANDS, CODES, INPUT, OUTPUT, ERRORS] = ["commands", "codes", "in", "out", "err"].map((name) =>
  join(SCRATCH, name),
);
let pipes;

/** The shell starts at the first use, with the environment of that time, and ends with this process. */
function openPipes() {
  execFileSync("mkfifo", [COMMANDS, CODES]);
  spawn("sh", ["-c", `exec sh < ${quoteForShell(COMMANDS)} > ${quoteForShell(CODES)}`], { stdio: "ignore" }).unref();
  return { commands: openSync(COMMANDS, "w"), codes: openSync(CODES, "r") };
}

/** It takes the options, and gives the results, of execa that the product uses. */
export function launch(program, args, { cwd, env = {}, input = "", inputFile, stdout: { file } = {} }) {
  pipes ??= openPipes();
  for (const each of [INPUT, OUTPUT, ERRORS]) rmSync(each, { force: true });
  if (input !== "") writeFileSync(INPUT, input);
  const variables = Object.entries(env).map(([name, value]) => `export ${name}=${quoteForShell(value)};`);
  const files = `< ${quoteForShell(inputFile ?? (input === "" ? "/dev/null" : INPUT))} > ${quoteForShell(file ?? OUTPUT)} 2> ${quoteForShell(ERRORS)}`;
  writeSync(
    pipes.commands,
    `(${variables.join(" ")} cd ${quoteForShell(cwd)} && exec ${[program, ...args].map(quoteForShell).join(" ")}) ${files}; echo $?\n`,
  );
  const code = Buffer.alloc(8);
  const failed = code.toString("utf8", 0, readSync(pipes.codes, code)) !== "0\n";
  const read = (path) => readFileSync(path, "utf8").replace(/\r?\n$/, "");
  return { failed, stdout: file ? "" : read(OUTPUT), stderr: read(ERRORS) };
}
