/**
 * pi leaves an aborted turn out of its requests, so to a model the message after Stop looks like a steer. The
 * playground's worker plugin shows the scripted model where a run was stopped.
 */

export const SCRIPTED_MODEL_NAME = "Scripted model";
/** The same model, behind the stand-in for a provider that needs a login. */
export const LOGIN_MODEL_NAME = "Scripted, with a login";
export const STOP_MARK = "(I was stopped here.)";
