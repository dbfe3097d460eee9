/** How a feature keeps state in memory, for as long as the workspace, the session or the supervisor that it is about. */

/** Returns a function that calls `create` the first time that it gets each owner, and from then on returns that result. */
export function oncePer<Owner extends object, State>(create: (owner: Owner) => State): (owner: Owner) => State {
  const states = new WeakMap<Owner, { readonly state: State }>();
  return (owner) => {
    const entry = states.get(owner) ?? { state: create(owner) };
    states.set(owner, entry);
    return entry.state;
  };
}
