/** What bubblewrap.ts and seatbelt.ts each provide: a way to run one program under a policy. */
import type { MountGuard } from "./mount-guard.ts";

export interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  /** The thread's temporary folder, as commands see it. */
  readonly temporary: string;
  /** The value of HOME. */
  readonly home: string;
  /** Whether the sandbox has a loopback interface of its own. */
  readonly hasOwnNetwork: boolean;
  /** The identities that these paths must have inside, which shows that none was swapped during the start. */
  readonly expected: ReadonlyMap<string, string>;
  /** Null where the rules go by name, and so cannot stop holding. */
  readonly guard: MountGuard | null;
  /** Call this when the program has ended. */
  release(): void;
}
