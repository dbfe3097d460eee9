/**
 * Makes glibc give a process's freed memory back to the system. By default it raises its threshold for that whenever a
 * large block is freed, and then keeps the 15 MB or more that V8's compiler has used once, until the process ends.
 */
export const ALLOCATOR_ENVIRONMENT = { MALLOC_TRIM_THRESHOLD_: "1000000" } as const;

/** glibc reads the variable when the process starts. pi's commands must not inherit it, unless the user has set it. */
export function forgetAllocatorEnvironment(): void {
  for (const [name, value] of Object.entries(ALLOCATOR_ENVIRONMENT))
    if (process.env[name] === value) Reflect.deleteProperty(process.env, name);
}
