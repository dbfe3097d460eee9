// A suspended Linux machine wakes with its wall clock moved on, and its monotonic clock where it was.
import { execFileSync } from "node:child_process";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { addSchedule } from "../support/triggers.ts";
import { harness, start } from "./start-harness.ts";

/** Adds the size of the file SLEPT, in seconds, to the wall clock of each process that loads it. */
const CLOCK_LIBRARY = `
  #include <sys/stat.h>
  #include <sys/syscall.h>
  #include <sys/time.h>
  #include <time.h>
  #include <unistd.h>
  int clock_gettime(clockid_t clock, struct timespec *time) {
    struct stat slept;
    int result = syscall(SYS_clock_gettime, clock, time);
    if ((clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) && stat(SLEPT, &slept) == 0) time->tv_sec += slept.st_size;
    return result;
  }
  int gettimeofday(struct timeval *time, void *zone) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeval){ now.tv_sec, now.tv_nsec / 1000 };
    return 0;
  }`;

test("a slot that comes after the machine has slept runs on time", { skip: process.platform !== "linux" }, async () => {
  const [slept, library] = [join(harness.root, "slept"), join(harness.root, "clock.so")];
  execFileSync("cc", ["-shared", "-fPIC", `-DSLEPT="${slept}"`, "-xc", "-", "-o", library], { input: CLOCK_LIBRARY });
  // The edge's earlier alarms would wake it by chance, so the schedule is added in a run of its own.
  const before = await start();
  const thread = harness.newThread();
  await addSchedule(thread, "in 8h 40s", "good morning");
  await before.ctrlC();

  const program = await start({ LD_PRELOAD: library });
  writeFileSync(`${slept}.new`, Buffer.alloc(8 * 3_600 + 20));
  renameSync(`${slept}.new`, slept);
  await thread.shows(/^Read: good morning/);
  await program.ctrlC();
});
