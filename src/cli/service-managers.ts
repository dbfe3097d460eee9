/** How systemd and launchd are each told to keep a command running. */
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { build } from "plist";

export interface Service {
  readonly command: readonly string[];
  /** Holds no secret. */
  readonly env: Readonly<Record<string, string>>;
  /** From SIGTERM to SIGKILL. */
  readonly stopSeconds: number;
  /** For a manager that keeps no log of its own. */
  readonly logFile: string;
}

type Command = readonly [string, ...string[]];

export interface Manager {
  readonly file: string;
  text(service: Service): string;
  /** May fail: the service may not be there. */
  readonly stop: Command;
  readonly start: readonly Command[];
  advice(service: Service): string;
}

const NAME = "pi-tiller";
const RESTART_SECONDS = 10;

/** One word of a unit file, in which `%` would begin a specifier. */
function quoted(word: string): string {
  return `"${word.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\r", "\\r").replaceAll("%", "%%")}"`;
}

function systemd(): Manager {
  const systemctl = (...args: string[]): Command => ["systemctl", "--user", ...args];
  return {
    file: join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd", "user", `${NAME}.service`),
    text: ({ command: [program = "", ...args], env, stopSeconds }) =>
      [
        "[Unit]",
        "Description=pi-tiller: steer pi from Discord",
        "",
        "[Service]",
        // In an argument, `$` would begin a variable.
        `ExecStart=${[program, ...args.map((word) => word.split("$").join("$$"))].map(quoted).join(" ")}`,
        ...Object.entries(env).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
        "Restart=on-failure",
        `RestartSec=${RESTART_SECONDS}`,
        "# SIGTERM goes to tiller alone, which lets runs end.",
        "KillMode=mixed",
        `TimeoutStopSec=${stopSeconds}`,
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
      ].join("\n"),
    stop: systemctl("disable", "--now", NAME),
    start: [systemctl("daemon-reload"), systemctl("enable", "--now", NAME)],
    advice: () =>
      `Its log: journalctl --user -u ${NAME} -f\nTo keep it running while you are logged out: loginctl enable-linger`,
  };
}

function launchd(): Manager {
  const file = join(homedir(), "Library", "LaunchAgents", `${NAME}.plist`);
  const domain = `gui/${userInfo().uid}`;
  return {
    file,
    text: ({ command, env, stopSeconds, logFile }) =>
      `${build({
        Label: NAME,
        ProgramArguments: [...command],
        EnvironmentVariables: env,
        RunAtLoad: true,
        KeepAlive: { SuccessfulExit: false },
        ThrottleInterval: RESTART_SECONDS,
        ExitTimeOut: stopSeconds,
        StandardOutPath: logFile,
        StandardErrorPath: logFile,
      })}\n`,
    stop: ["launchctl", "bootout", `${domain}/${NAME}`],
    start: [["launchctl", "bootstrap", domain, file]],
    advice: ({ logFile }) => `Its log: ${logFile}`,
  };
}

export const MANAGERS = { systemd, launchd };
