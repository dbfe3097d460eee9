/** The session process's end of the channel to the supervisor. It does no I/O and keeps no timer. */
import type { JobTable } from "../../protocol/contract.ts";
import { CatchUp } from "./catch-up.ts";
import { Driver } from "./driver.ts";
import type { CloseReason, DriverCommand, DriverReport } from "./ipc.ts";
import type { DriverEvent, SessionOpener } from "./pi-adapter.ts";

const CROWDED = "because too many threads on this machine were waiting";
const WHY_STOPPED = {
  crowded: CROWDED,
  handoff: "because the session moves to pi's terminal",
  "cleaned-up": "because the worktree was removed",
} as const;

interface EndpointPorts {
  report(report: DriverReport): void;
  now(): number;
  /** Finds the command lines of the processes that would end with the session. */
  findBackground(done: (commands: string[]) => void): void;
}

export class DriverEndpoint {
  readonly driver: Driver;
  readonly #ports: EndpointPorts;
  readonly #catchUp: CatchUp;
  readonly #events: DriverEvent[] = [];
  #lastRequest = 0;
  #lastStatus = "";
  #isPreviewDue = false;

  constructor(sessions: SessionOpener, jobs: JobTable, lastDialog: number, ports: EndpointPorts) {
    this.#ports = ports;
    this.#catchUp = new CatchUp({ ask: () => ports.report({ type: "catch-up" }), now: () => ports.now() });
    this.driver = new Driver(sessions, jobs, lastDialog, this.#catchUp, {
      emit: (event) => this.#events.push(event),
      flush: () => this.#flush(),
      onActivity: () => {
        if (!this.#isPreviewDue) ports.report({ type: "activity-changed" });
        this.#isPreviewDue = true;
      },
    });
  }

  receive(command: DriverCommand): void {
    switch (command.type) {
      case "submit":
      case "stop":
        this.#lastRequest = command.requestNumber;
        return this.driver.request(command);
      case "caught-up":
        return this.#catchUp.onAnswer();
      case "decision":
        return this.driver.decide(command.dialog, command.decision);
      case "preview":
        this.#isPreviewDue = false;
        return this.#ports.report({
          type: "preview",
          activity: this.driver.activity,
          sideTasks: this.driver.sideTasks.takeNewOutputs(),
        });
      case "close":
        return this.#ports.findBackground((commands) => this.#close(command.reason, commands));
    }
  }

  warn(cause: string): void {
    this.#events.push({ kind: "warning", cause });
    this.#flush();
  }

  /** Only this process can decide, because an extension may have started a run since the supervisor asked. */
  #close(reason: CloseReason, background: readonly string[]): void {
    const { driver } = this;
    if (reason === "crowded" && driver.hasOpenDialog) {
      this.warn(`pi's question was withdrawn, ${CROWDED}. Send a message to go on.`);
      driver.withdrawDialogs();
    }
    if (!driver.isIdle || (reason === "idle" && background.length > 0))
      return this.#ports.report({ type: "close-refused", hasBackground: driver.isIdle });
    if (reason !== "idle" && background.length > 0)
      this.warn(`Background processes were stopped, ${WHY_STOPPED[reason]}: ${background.join("; ")}`);
    driver.close(() => this.#ports.report({ type: "closed" }));
  }

  #flush(): void {
    const status = { phase: this.driver.phase, lastRequest: this.#lastRequest };
    const key = `${status.phase} ${status.lastRequest}`;
    if (this.#events.length === 0 && key === this.#lastStatus) return;
    this.#lastStatus = key;
    this.#ports.report({ type: "events", events: this.#events.splice(0), ...status });
  }
}
