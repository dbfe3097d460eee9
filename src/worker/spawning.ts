/** Starting a program blocks a process of this size for several milliseconds, so one that can wait lets the message go first. */
export const SPAWN_DELAY_MS = 100;
