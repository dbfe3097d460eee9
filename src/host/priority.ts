/** The priority of work for which nobody waits. */
import { constants } from "node:os";

/** On a busy machine, this gets about a tenth of a normal share. At the lowest priority, work would hardly advance there. */
export const LOW_PRIORITY = constants.priority.PRIORITY_BELOW_NORMAL;

/**
 * A shell command for the start of a detached process. Linux gives each of those a scheduling autogroup of its own, and
 * across groups only a group's priority counts.
 */
export const LOWER_GROUP_PRIORITY = `{ echo ${LOW_PRIORITY} > /proc/self/autogroup; } 2> /dev/null`;
