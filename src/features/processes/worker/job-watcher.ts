/**
 * Learns the exit codes of the jobs that a command leaves running with `&`. Only a job's parent can learn that, and a
 * command's shell ends long before its jobs. So bash loads a script, through `BASH_ENV`, that runs such a command in an
 * inner shell. The outer shell ends when the command does, and the inner one stays to wait for the jobs.
 */
import { constants, existsSync, mkdirSync, watch } from "node:fs";
import { open, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { quoteForShell } from "../../../host/shell.ts";
import { JOB_WATCHER_NAME, JOB_WATCHER_PAUSE } from "../../../worker/session/child-tracker.ts";

/** A job that has ended with an exit code other than 0. */
export interface FailedJob {
  readonly exitCode: number;
  /** Its last process, and the process group of the command that started it, as that command's shell numbers them. */
  readonly pid: number;
  readonly group: number;
  readonly command: string;
  /** The end of the file that its output went to. It is empty if the output went to no file, and on macOS. */
  readonly log: string;
}

const REPORT_PREFIX = ".tiller-failed-job-";
const REPORT_LIMIT_BYTES = 32_768;

/** In a template, `${D}{name}` gives the shell's `${name}`. */
const D = "$";

/**
 * It must work in bash 3.2, which macOS has.
 *
 * - bash forgets a job that has ended, so the DEBUG trap notes each job as it starts. It keeps the value of `$_`.
 * - A job that ends at once is not listed even then, and the whole command stands for it. `<(…)` sets `$!` too, but is no job.
 * - `wait` complains of a job that bash has forgotten. Its code is then that of the last `wait -n`, or else counts as 0.
 * - A disowned job's exit code is lost, so `disown` does nothing, unless the command could notice that.
 * - A command that uses `wait` or `kill` has dealt with the jobs that end along with it.
 * - The codes 129, 130, 137 and 143 mean that someone has ended the job with a signal.
 * - A shell that reads from a pipe is a server that its parent talks to, and is left alone.
 */
export function watcherScript(reportFolder: string, usersScript: string | undefined): string {
  return String.raw`${usersScript === undefined ? "unset BASH_ENV" : `BASH_ENV=${quoteForShell(usersScript)}`}
__tiller_folder=${quoteForShell(reportFolder)}
__tiller_ampersand='(^|[^&<>|])&([^&>]|$)'
if [ -n "$TILLER_OUTER_SHELL" ]; then
  __tiller_outer=$TILLER_OUTER_SHELL __tiller_latest= __tiller_jobs=() __tiller_folders=()
  unset TILLER_OUTER_SHELL
  case $BASH_EXECUTION_STRING in *wait* | *jobs* | *kill*) ;; *) disown() { :; } ;; esac
  __tiller_note() {
    [ "${D}{!-}" != "$__tiller_latest" ] || return 0
    __tiller_latest=$!
    local job=$(builtin jobs -l)
    job=${D}{job##*$'\n['}
    if [[ $job != *" $! "* ]]; then
      case $BASH_EXECUTION_STRING in *[\<\>]\(*) return 0 ;; esac
      job=$BASH_EXECUTION_STRING
    fi
    __tiller_jobs[$!]=$job __tiller_folders[$!]=$PWD
  }
  __tiller_report() {
    local log=${D}{__tiller_logs[$1]} redirect='>>? *([^ &;|)>]+)( *2>&1| *< */dev/null)* *&($|[^&>])'
    [ -f "$log" ] || { [[ ${D}{__tiller_jobs[$1]} =~ $redirect ]] && log=${D}{BASH_REMATCH[1]}; }
    {
      printf '%s\0' $2 $1 $__tiller_outer "${D}{__tiller_jobs[$1]}"
      cd "${D}{__tiller_folders[$1]}" && [ -f "$log" ] && tail -c 16000 "$log" | tr -d '\0'
    } >"$__tiller_folder/.tiller-part-$1"
    mv "$__tiller_folder/.tiller-part-$1" "$__tiller_folder/${REPORT_PREFIX}$1"
    for _ in 1 2 3; do [ -e "$__tiller_folder/${REPORT_PREFIX}$1" ] && ${JOB_WATCHER_PAUSE}; done
  }
  __tiller_wait() {
    local code=$? pid pids left last=0 ignored= IFS=$' \n'
    trap - DEBUG
    set +eux
    __tiller_note
    pids=${D}{!__tiller_jobs[*]} __tiller_logs=()
    [ -n "$pids" ] && echo $code >"$__tiller_folder/.tiller-exit-$__tiller_outer" || exit $code
    for pid in $pids; do __tiller_logs[$pid]=$(readlink /proc/$pid/fd/1); done
    kill -USR1 $__tiller_outer
    case $BASH_EXECUTION_STRING in *wait* | *kill*) ignored=yes && ${JOB_WATCHER_PAUSE} ;; esac
    while :; do
      left=
      for pid in $pids; do
        if kill -0 $pid; then left="$left $pid"; continue; fi
        wait $pid 2>"$__tiller_folder/.tiller-part-$pid"
        code=$?
        [ $code = 127 -a -s "$__tiller_folder/.tiller-part-$pid" ] && code=$last
        rm "$__tiller_folder/.tiller-part-$pid"
        case $ignored$code in yes* | 0 | 129 | 130 | 137 | 143) ;; *) __tiller_report $pid $code ;; esac
      done
      pids=$left ignored=
      [ -n "$pids" ] || exit 0
      if (( BASH_VERSINFO[0] >= 5 )); then wait -n; last=$?; fi
      if (( BASH_VERSINFO[0] < 5 || last == 127 )); then ${JOB_WATCHER_PAUSE}; fi
    done
  }
  trap '{ __tiller_wait; } 2>/dev/null' EXIT
  trap '{ __tiller_note "$_"; } 2>/dev/null' DEBUG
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
  const [exitCode, pid, group, job = "", log = ""] = buffer.toString("utf8", 0, bytesRead).split("\0");
  if (!/^\d{1,3} \d{1,9} \d{1,9}$/.test(`${exitCode} ${pid} ${group}`)) throw new Error("The report is not valid.");
  return { exitCode: Number(exitCode), pid: Number(pid), group: Number(group), command: commandIn(job), log };
}

/** `jobs -l` starts with the job's number, and puts a process id and a state before each command of a pipeline. */
function commandIn(job: string): string {
  return job
    .replace(/^\[?\d+\][+ -]* +\d+ \S+(?: \S+)* {2,}/, "")
    .replace(/\n +\d+ .*? {2,}(?=\| )/g, " ")
    .replace(/\s*&\s*$/, "");
}
