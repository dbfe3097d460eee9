import { type Dispatch, type StateUpdater, useLayoutEffect, useState } from "preact/hooks";

/** Like `useState`, for a JSON value that survives a reload. Each tab has its own. */
export function useStoredState<T>(key: string, initial: T): [T, Dispatch<StateUpdater<T>>] {
  const [value, setValue] = useState(() => {
    try {
      return (JSON.parse(sessionStorage.getItem(key) ?? "null") as T | null) ?? initial;
    } catch {
      return initial;
    }
  });
  useLayoutEffect(() => {
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // The browser's storage is full or turned off, so the value lasts only until a reload.
    }
  }, [value]);
  return [value, setValue];
}
