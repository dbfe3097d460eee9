import { DriverEndpoint } from "../../src/worker/session/driver-endpoint.ts";
import { supervisorFeatures } from "../support/features.ts";
import { ModelPi } from "./model-pi.ts";

/** A session process and its channel. The endpoint and its driver are the product's; pi and the channel are models. */
export class ModelProcess {
  /** The messages on their way to the process, and to the supervisor. */
  down = [];
  up = [];
  /** The latest `submit` of each message. */
  submissions = new Map();
  pi = null;
  /** A session that is being opened. */
  opening = null;
  deadline = null;
  isFrozen = false;
  /** What it had sent still arrives, before the supervisor learns of its death. */
  isDead = false;

  constructor({ lastDialog }, fileOf, now, piOptions) {
    const open = ({ session }, listener, done) => {
      this.opening = () => {
        this.opening = null;
        done((this.pi = new ModelPi(fileOf(session), (signal) => this.isDead || listener(signal), piOptions)));
        const { sessionInfo } = piOptions;
        if (sessionInfo) this.pi.listener({ kind: "info", event: { kind: "session-info", sessionInfo } });
      };
    };
    this.endpoint = new DriverEndpoint({ open }, supervisorFeatures.jobs, lastDialog, {
      report: (report) => this.up.push(report),
      now,
      findBackground: (done) => done([]),
    });
  }

  get isRunning() {
    return !this.isFrozen && !this.isDead;
  }

  send(command) {
    if (command.type === "submit") this.submissions.set(command.id, command);
    this.down.push(command);
  }

  setDeadline(deadline) {
    this.deadline = deadline;
  }

  end() {
    this.isDead = true;
  }
}
