/** The service files and commands with which systemd and launchd keep a program running. */
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { build } from "plist";

export interface Service {
  readonly command: readonly string[];
  /** Never contains a secret, because it is written into the service file. */
  readonly env: Readonly<Record<string, string>>;
  /** How long the service manager waits between SIGTERM and SIGKILL. */
  readonly stopSeconds: number;
  /** Used only by launchd, which keeps no log of its own. */
  readonly logFile: string;
}

type Command = readonly [string, ...string[]];

export interface ServiceManager {
  readonly file: string;
  text(service: Service): string;
  /** This command may fail, because the service may not be loaded. */
  readonly stop: Command;
  readonly start: readonly Command[];
  /** Set if `stop` returns before the service has exited. It succeeds for as long as that keeps `start` from working. */
  readonly isLoaded?: Command;
  instructions(service: Service): string;
}

const NAME = "pi-tiller";
const RESTART_SECONDS = 10;

/** Quotes one word of a systemd unit file. `%` is doubled, because it would start a specifier. */
function quoted(word: string): string {
  return `"${word.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\r", "\\r").replaceAll("%", "%%")}"`;
}

function systemd(): ServiceManager {
  const systemctl = (...args: string[]): Command => ["systemctl", "--user", ...args];
  return {
    file: join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd", "user", `${NAME}.service`),
    text: ({ command: [program = "", ...args], env, stopSeconds }) =>
      [
        "[Unit]",
        "Description=pi-tiller: steer pi from Discord",
        "",
        "[Service]",
        // `$` is doubled in arguments, because systemd would expand it as a variable.
        `ExecStart=${[program, ...args.map((word) => word.split("$").join("$$"))].map(quoted).join(" ")}`,
        ...Object.entries(env).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
        "Restart=on-failure",
        `RestartSec=${RESTART_SECONDS}`,
        "# When the kernel kills one of pi's commands for lack of memory, the other threads go on.",
        "OOMPolicy=continue",
        "# Only tiller gets SIGTERM, so that it can wait for runs to finish.",
        "KillMode=mixed",
        `TimeoutStopSec=${stopSeconds}`,
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
      ].join("\n"),
    stop: systemctl("disable", "--now", NAME),
    start: [systemctl("daemon-reload"), systemctl("enable", "--now", NAME)],
    instructions: () =>
      `Its log: journalctl --user -u ${NAME} -f\nTo keep it running while you are logged out: loginctl enable-linger`,
  };
}

function launchd(): ServiceManager {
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
        // Without this, launchd limits the CPU and disk use of the service, and so of every build that pi runs.
        ProcessType: "Interactive",
        KeepAlive: { SuccessfulExit: false },
        ThrottleInterval: RESTART_SECONDS,
        ExitTimeOut: stopSeconds,
        StandardOutPath: logFile,
        StandardErrorPath: logFile,
      })}\n`,
    stop: ["launchctl", "bootout", `${domain}/${NAME}`],
    start: [["launchctl", "bootstrap", domain, file]],
    isLoaded: ["launchctl", "print", `${domain}/${NAME}`],
    instructions: ({ logFile }) => `Its log: ${logFile}`,
  };
}

export const SERVICE_MANAGERS = { systemd, launchd };
