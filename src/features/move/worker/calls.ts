/** What the supervisor calls in the thread's session process. */
export interface MoveCalls {
  pauseForMove(): Promise<void>;
  listBackgroundCommands(): Promise<string[]>;
}
