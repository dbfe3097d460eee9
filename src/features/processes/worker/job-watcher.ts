/**
 * Learns the exit codes of the jobs that a command leaves running with `&`. Only a job's parent can learn that, and a
 * command's shell ends long before its jobs. So bash loads a script, through `BASH_ENV`, that runs such a command in an
 * inner shell. The outer shell ends when the command does, and the inner one stays to wait for the jobs.
 */
import { constants, existsSync, mkdirSync, watch } from "node:fs";
import { open, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { JOB_WATCHER_NAME, JOB_WATCHER_PAUSE } from "../../../worker/session/child-tracker.ts";

/** A job that has ended with an exit code other than 0. */
export interface FailedJob {
  readonly exitCode: number;
  /** The process group of the command that started it, as that command's shell numbers it. */
  readonly group: number;
  readonly command: string;
  /** The end of the file that its output went to. It is empty if the output went to no file, and on macOS. */
  readonly log: string;
}

const REPORT_PREFIX = ".tiller-failed-job-";
const REPORT_LIMIT_BYTES = 32_768;

/** In a template, `${D}{name}` gives the shell's `${name}`. */
const D = "$";

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * It must work in bash 3.2, which macOS has. A shell that reads from a pipe is a server that its parent talks to, and
 * is left alone. bash forgets a job that has ended, apart from the last, which counts unless the command has waited for it.
 * The codes 129, 130, 137 and 143 mean that someone has ended the job with a signal.
 */
export function watcherScript(reportFolder: string, usersScript: string | undefined): string {
  return String.raw`${usersScript === undefined ? "unset BASH_ENV" : `BASH_ENV=${quoted(usersScript)}`}
__tiller_folder=${quoted(reportFolder)}
__tiller_ampersand='(^|[^&<>|])&([^&>]|$)'
if [ -n "$TILLER_OUTER_SHELL" ]; then
  __tiller_outer=$TILLER_OUTER_SHELL
  unset TILLER_OUTER_SHELL
  disown() { :; }
  wait() { __tiller_waited=$!; builtin wait "$@"; }
  __tiller_wait() {
    local code=$? pid left last=127 pids=$(jobs -p) texts=() logs=()
    set +eux
    [ "$!" = "$__tiller_waited" ] || [[ $pids == *$!* ]] || pids="$pids $!"
    [ -n "$pids" ] && echo $code 2>/dev/null >"$__tiller_folder/.tiller-exit-$__tiller_outer" || exit $code
    for pid in $pids; do
      texts[$pid]=$(jobs -l | sed -n "s/^\[[0-9]*\][+ -]* $pid  *\(Exit [0-9]*\)\{0,1\}[A-Za-z]*  *//p")
      logs[$pid]=$(readlink /proc/$pid/fd/1 2>/dev/null)
    done
    kill -USR1 $__tiller_outer
    while :; do
      left=
      for pid in $pids; do
        if kill -0 $pid 2>/dev/null; then left="$left $pid"; continue; fi
        builtin wait $pid 2>/dev/null
        code=$?
        [ $code = 127 ] && code=$last
        case $code in 0 | 129 | 130 | 137 | 143) continue ;; esac
        {
          printf '%s\0' $code $__tiller_outer "${D}{texts[$pid]:-$BASH_EXECUTION_STRING}"
          [ -f "${D}{logs[$pid]}" ] && tail -c 16000 "${D}{logs[$pid]}" | tr -d '\0'
        } >"$__tiller_folder/.tiller-part-$pid"
        mv "$__tiller_folder/.tiller-part-$pid" "$__tiller_folder/${REPORT_PREFIX}$pid"
        for code in 1 2 3; do [ -e "$__tiller_folder/${REPORT_PREFIX}$pid" ] && ${JOB_WATCHER_PAUSE}; done
      done 2>/dev/null
      pids=$left
      [ -n "$pids" ] || exit 0
      if (( BASH_VERSINFO[0] >= 5 )); then builtin wait -n 2>/dev/null; last=$?; fi
      if (( BASH_VERSINFO[0] < 5 || last == 127 )); then ${JOB_WATCHER_PAUSE}; fi
    done
  }
  trap __tiller_wait EXIT
elif [[ $BASH_EXECUTION_STRING =~ $__tiller_ampersand && -w $__tiller_folder && ! -p /dev/stdin && ! -S /dev/stdin ]]; then
  __tiller_end() {
    read -r __tiller_code <"$__tiller_folder/.tiller-exit-$$" && rm -f "$__tiller_folder/.tiller-exit-$$" && exit $__tiller_code
  }
  trap __tiller_end USR1
  TILLER_OUTER_SHELL=$$ BASH_ENV=$BASH_SOURCE exec -a ${JOB_WATCHER_NAME} "$BASH" -c "$BASH_EXECUTION_STRING" "$0" "$@" <&0 &
  wait $!
  exit
fi
[ -z "$BASH_ENV" ] || . "$BASH_ENV"
`;
}

/** The value that the worker was started with. */
const USERS_SCRIPT = process.env.BASH_ENV;

/** Commands must be able to read `file`, but not to change it. bash expands the variable's value, so it is escaped. */
export function installWatcher(file: string, reportFolder: string): void {
  if (!existsSync(file) || process.env.BASH_ENV === USERS_SCRIPT) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileAtomic(file, watcherScript(reportFolder, USERS_SCRIPT), false);
  }
  process.env.BASH_ENV = file.replace(/[\\$`]/g, "\\$&");
}

/** Calls `onFailure` for each report in the folder. The inner shell keeps the job's output open until that has ended. */
export function watchReports(folder: string, onFailure: (job: FailedJob) => Promise<void>): () => void {
  const reading = new Set<string>();
  const take = async (path: string): Promise<void> => {
    const job = await readReport(path);
    await onFailure(job).finally(() => rm(path, { force: true }));
  };
  mkdirSync(folder, { recursive: true });
  const watcher = watch(folder, { persistent: false }, (_event, name) => {
    if (!name?.startsWith(REPORT_PREFIX) || reading.has(name)) return;
    reading.add(name);
    // The removal of a report is an event too, and a command can put anything under such a name.
    void Promise.allSettled([take(join(folder, name))]).then(() => reading.delete(name));
  }).on("error", () => {});
  return () => watcher.close();
}

/** A sandboxed command can write to the folder, so a link is not followed, and a named pipe is not waited for. */
async function readReport(path: string): Promise<FailedJob> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(REPORT_LIMIT_BYTES)).finally(() => file.close());
  const [exitCode, group, command = "", log = ""] = buffer.toString("utf8", 0, bytesRead).split("\0");
  if (!/^\d{1,3} \d{1,9}$/.test(`${exitCode} ${group}`)) throw new Error("The report is not valid.");
  return { exitCode: Number(exitCode), group: Number(group), command: command.replace(/\s*&$/, ""), log };
}
