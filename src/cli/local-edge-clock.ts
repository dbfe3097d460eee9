/**
 * workerd waits for an alarm on the monotonic clock, which stands still while Linux is suspended. So after a night's sleep
 * every alarm would be a night late. A workerd that starts reads its alarms again, and compares them with the wall clock.
 */

const CHECK_EVERY_MS = 2_000;
const TOLERANCE_MS = 5_000;

/** Calls `onJump` whenever the wall clock has got ahead of the monotonic one. The returned function stops that. */
export function watchWallClock(onJump: () => void): () => void {
  const lead = (): number => Date.now() - performance.now();
  let base = lead();
  const timer = setInterval(() => {
    base = Math.min(base, lead());
    if (lead() - base < TOLERANCE_MS) return;
    base = lead();
    onJump();
  }, CHECK_EVERY_MS).unref();
  return () => clearInterval(timer);
}
