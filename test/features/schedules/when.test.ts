import assert from "node:assert/strict";
import { test } from "node:test";
import { parseCronExpression } from "cron-schedule";
import * as fc from "fast-check";
import * as v from "valibot";
import { readCron } from "../../../src/features/schedules/time/cron.ts";
import {
  describeTiming,
  nextSlot,
  nextSlots,
  slotsBetween,
  type Timing,
  timingSchema,
} from "../../../src/features/schedules/time/timing.ts";
import { readWhen } from "../../../src/features/schedules/time/when.ts";
import { DAY } from "../../../src/features/schedules/time/zones.ts";
import { readZone } from "../../../src/protocol/settings.ts";

const NEW_YORK = "America/New_York";
/** A Tuesday, at 10:15 in New York. */
const NOW = Date.parse("2026-12-29T15:15Z");

function timingsOf(text: string, now = NOW, zone = NEW_YORK): Timing[] {
  const result = readWhen(text, { now, zone });
  assert.ok("timings" in result, `${text}: ${JSON.stringify(result)}`);
  return v.parse(v.array(timingSchema), JSON.parse(JSON.stringify(result.timings)));
}

function timingOf(text: string, now = NOW, zone = NEW_YORK): Timing {
  const timings = timingsOf(text, now, zone);
  assert.equal(timings.length, 1, `${text}: ${timings.map(describeTiming).join(" or ")}`);
  return timings[0];
}

function utc(instant: number | undefined): string {
  return new Date(instant ?? 0).toISOString().slice(5, 16).replace("T", " ");
}

test("a single time is read as people type it", () => {
  const cases: Record<string, string[]> = {
    "2026-12-29 at 10:35": ["in 20m", "In 20 Minutes.", "`in 20 min`", " “in\u00a0twenty  mins” ", "in 1200s"],
    "2026-12-29 at 10:25": ["in ten minutes", "10 minutes from now", "after 10m"],
    "2026-12-29 at 21:30": [
      "tonight at 9.30pm",
      "21:30 tonight",
      "this evening at 9:30 pm",
      "tonight at 9:30",
      "at 2130",
      "at 21h30",
      "half past nine tonight",
      "at nine thirty pm",
      "930pm",
      "9:30 at night",
      "@ 9:30 in the evening",
    ],
    "2026-12-29 at 10:20": ["5 minutes", "5m", "+5m", "in about 5 min", "five minutes later", "300 secs"],
    "2026-12-29 at 10:30": ["in a quarter of an hour", "in fifteen minutes"],
    "2026-12-29 at 12:15": ["in a couple of hours", "two hours from now"],
    "2026-12-29 at 15:30": ["this afternoon at 3:30", "today at 3:30", "later today at 3.30"],
    "2026-12-30 at 00:30": ["tonight at 12:30"],
    "2026-12-31 at 00:00": ["tomorrow at midnight", "midnight tomorrow", "tomorrow night at 12"],
    "2026-12-31 at 09:00": [
      "day after tomorrow 9am",
      "the day after tomorrow at 9am",
      "end of the month at 9am",
      "on the 31st at 9am",
    ],
    "2027-01-02 at 00:00": ["friday at midnight", "saturday 12am"],
    "2027-01-02 at 02:00": ["friday night at 2am"],
    "2027-01-04 at 09:00": ["next monday at 9am", "Monday, January 4 at 9am", "this coming monday 9am"],
    "2027-01-08 at 09:00": ["friday next week 9am", "next week on friday at 9am", "a week from friday at 9am"],
    "2027-01-12 at 10:15": ["in 2 wks", "in a fortnight", "in two weeks' time"],
    "2027-01-13 at 09:00": ["13/01/2027 09:00", "1/13 9am", "Jan. 13th, 2027, 9:00 AM", "at 9am, 13 jan"],
    "2027-01-21 at 14:30": [
      "twenty-first of next month at 2:30pm",
      "third thursday in january at 14:30",
      "jan twenty first 2:30pm",
    ],
    "2026-12-30 at 14:30": ["tomorrow 14.30", "tomorrow 1430", "tomorrow 14h30"],
    "2027-02-28 at 10:15": ["in 2 months"],
    "2026-12-30 at 02:00": ["tonight at 2am"],
    "2026-12-29 at 10:45": ["in half an hour", "in 0.5h"],
    "2026-12-29 at 11:00": ["in forty-five minutes", "in forty five minutes", "11:00am", "eleven am", "at 11 a.m."],
    "2026-12-29 at 11:45": [
      "in 1h30m",
      "in 1h30",
      "in 1 hour and 30 minutes",
      "in an hour and a half",
      "in 1 hour, 30 min",
    ],
    "2026-12-29 at 12:00": ["noon", "12pm", "today at noon", "tuesday 12:00"],
    "2026-12-30 at 00:00": ["midnight", "12am", "tonight at midnight"],
    "2026-12-30 at 09:00": [
      "tomorrow 9am",
      "9am tomorrow",
      "09:00",
      "tmrw 9a",
      "tomorrow morning at 9",
      "9 in the morning",
      "Tomorrow, at 9\u202fAM",
      "in 1 day at 9am",
    ],
    "2026-12-30 at 10:15": ["10:15am", "in a day", "same time tomorrow"],
    "2026-12-30 at 21:30": ["tomorrow at 9:30 pm", "tomorrow night at 9:30pm", "wednesday evening 21:30"],
    "2027-01-01 at 17:00": ["friday 5pm", "on Fri at 17:00", "5pm this friday"],
    "2027-01-05 at 09:00": ["tuesday 9am"],
    "2027-01-03 at 09:00": [
      "2027-01-03 09:00",
      "2027-01-03 at 9am",
      "2027-01-03T14:00:00.000Z",
      "2027-01-03T19:30+05:30",
      "2027-01-03 06:00 -0800",
      "jan 3 9am",
      "3rd of January, 2027 at 09:00",
    ],
  };
  for (const [expected, texts] of Object.entries(cases)) {
    for (const text of texts) assert.equal(describeTiming(timingOf(text)), `once, on ${expected}`, text);
  }
});

test("a recurring time is described as it was read, and has the right first slot", () => {
  const cases: [text: string, description: string, firstInUtc: string][] = [
    ["every weekday at 09:00", "every weekday at 09:00", "12-30 14:00"],
    ["weekdays 9am", "every weekday at 09:00", "12-30 14:00"],
    ["at 9am mon-fri", "every weekday at 09:00", "12-30 14:00"],
    ["weekends at noon", "every Sunday and Saturday at 12:00", "01-02 17:00"],
    ["every monday and thursday at 8am", "every Monday and Thursday at 08:00", "12-31 13:00"],
    ["every Mon, Wed, and Fri at 8am", "every Monday, Wednesday and Friday at 08:00", "12-30 13:00"],
    ["on mondays at 8am", "every Monday at 08:00", "01-04 13:00"],
    ["weekly on monday at 8am", "every Monday at 08:00", "01-04 13:00"],
    ["every monday morning at 8am", "every Monday at 08:00", "01-04 13:00"],
    ["every workday at 9am", "every weekday at 09:00", "12-30 14:00"],
    ["every morning at 7:00", "every day at 07:00", "12-30 12:00"],
    ["nightly at 2am", "every day at 02:00", "12-30 07:00"],
    ["every half hour", "every 30 minutes", "12-29 15:45"],
    ["monthly on the 15th at 9:30am", "on day 15 of the month at 09:30", "01-15 14:30"],
    ["on the 1st of every month at 9am", "on day 1 of the month at 09:00", "01-01 14:00"],
    ["daily at 07:00", "every day at 07:00", "12-30 12:00"],
    ["every day at 5:30pm and 9am", "every day at 09:00 and 17:30", "12-29 22:30"],
    ["daily", "every day at 10:15", "12-30 15:15"],
    ["weekly", "every week on Tuesday at 10:15", "01-05 15:15"],
    ["hourly", "every hour", "12-29 16:15"],
    ["every minute", "every minute", "12-29 15:16"],
    ["every 2h", "every 2 hours", "12-29 17:15"],
    ["every 1h30m", "every 90 minutes", "12-29 16:45"],
    ["every 15 minutes", "every 15 minutes", "12-29 15:30"],
    ["every 3 days", "every 3 days at 10:15", "01-01 15:15"],
    ["every other day at 9am", "every 2 days at 09:00", "12-30 14:00"],
    ["0 9 * * MON-FRI", "every weekday at 09:00", "12-30 14:00"],
    ["`* * * * *`", "every minute", "12-29 15:16"],
    ["*/20 9-17 * * 1-3", "every 20 minutes of hour 9 to 17, every Monday to Wednesday", "12-29 15:20"],
    ["*/45 * * * *", "at minute 0 and 45 of every hour", "12-29 15:45"],
    ["0 0 13 * 5", "on day 13 of the month and every Friday at 00:00", "01-01 05:00"],
    ["0 0 29 feb *", "on day 29 of the month in February at 00:00", "02-29 05:00"],
    ["0 0 * * 7", "every Sunday at 00:00", "01-03 05:00"],
    ["@daily", "every day at 00:00", "12-30 05:00"],
    ["0 9 * * * europe/berlin", "every day at 09:00", "12-30 08:00"],
    ["daily at 9am (Asia/Kolkata)", "every day at 09:00", "12-30 03:30"],
    ["daily at 9am in UTC.", "every day at 09:00", "12-30 09:00"],
  ];
  for (const [text, description, first] of cases) {
    const timing = timingOf(text);
    assert.deepEqual([describeTiming(timing), utc(nextSlot(timing, NOW))], [description, first], text);
  }
});

test("a repeat is read as people type it", () => {
  const cases: Record<string, string[]> = {
    "every day at 08:00": [
      "every morning at 8",
      "mornings at 8",
      "8 every morning",
      "8am daily",
      "once a day at 8am",
      "each day 8 am",
    ],
    "every day at 00:00": ["every midnight", "daily at midnight", "every night at 12"],
    "every day at 02:00": ["every night at 2"],
    "every day at 09:00 and 17:00": ["every day at 9 and 5", "daily at 9:00,17:00", "twice a day at 9am and 5pm"],
    "every Tuesday and Friday at 08:00": ["Tuesday, Friday at 8am", "tue/fri 8am", "tues & fri mornings at 8"],
    "every weekday at 22:00": ["weeknights at 10", "mon thru fri 10pm", "every day at 10pm except weekends"],
    "every Saturday at 01:00": ["every friday night at 1am"],
    "every 2 weeks on Monday at 09:00": [
      "every other monday at 9am",
      "biweekly on monday 9am",
      "every 2 weeks on mon at 9am",
    ],
    "every weekday, every hour from 09:00 to 17:00": ["every hour from 9 to 5 on weekdays", "hourly 9-17 mon-fri"],
    "every weekday, every 2 hours from 00:00 to 22:00": ["every 2h on weekdays", "every 2nd hour m-f"],
    "every day, every 15 minutes from 09:00 to 17:00": ["every 15 minutes between 9am and 5pm"],
    "at minute 15 of every hour": ["hourly at :15", "every hour at quarter past"],
    "on day 1 of the month at 09:00": [
      "1st of every month at 9am",
      "the first day of each month at 9am",
      "every 1st at 9am",
    ],
    "on day 1 and 15 of the month at 09:00": ["1st and 15th of the month at 9am"],
    "at 07:00, on the 1st Monday of the month": [
      "first Monday of the month at 7am",
      "monthly on the first monday at 7am",
      "0 7 * * 1#1",
    ],
    "at 16:00, on the last Friday of the month": ["last friday of every month at 4pm", "0 16 * * 5L"],
    "at 17:00, on the last day of the month": ["last day of the month at 5pm", "at the end of every month at 5pm"],
    "at 17:00, on the last weekday of the month": ["last business day of the month at 5pm"],
    "on day 1 of the month in January, April, July and October at 09:00": ["quarterly on the 1st at 9am"],
    "on day 29 of the month in February at 09:00": ["every feb 29 at 9am", "yearly on 29 february at 9am"],
  };
  for (const [expected, texts] of Object.entries(cases)) {
    for (const text of texts) assert.equal(describeTiming(timingOf(text)), expected, text);
  }
  const slotsOf = (text: string): string[] => nextSlots(timingOf(text), NOW, 2).map(utc);
  assert.deepEqual(slotsOf("first Monday of the month at 7am"), ["01-04 12:00", "02-01 12:00"]);
  assert.deepEqual(slotsOf("every other monday at 9am"), ["01-04 14:00", "01-18 14:00"]);
  assert.deepEqual(slotsOf("every other monday at 9am starting jan 11"), ["01-11 14:00", "01-25 14:00"]);
  assert.deepEqual(slotsOf("every 2h starting at 9am"), ["12-30 14:00", "12-30 16:00"]);
});

test("text that can mean several times has them all, the earliest first", () => {
  const cases: Record<string, string[]> = {
    "at 5:30": ["12-29 22:30", "12-30 10:30"],
    "14h30": ["12-29 19:30", "12-30 05:45"],
    "tomorrow at 9": ["12-30 14:00", "12-31 02:00"],
    "every day at 7:00": ["12-30 00:00", "12-30 12:00"],
    "next friday 5pm": ["01-01 22:00", "01-08 22:00"],
    "next wednesday at 9": ["12-30 14:00", "12-31 02:00", "01-06 14:00", "01-07 02:00"],
    "01/03/2027 9am": ["01-03 14:00", "03-01 14:00"],
    "jan 1 at midnight": ["01-01 05:00", "01-02 05:00"],
    "every friday at midnight": ["01-01 05:00", "01-02 05:00"],
    "every second monday at 9am": ["01-04 14:00", "01-11 14:00"],
  };
  for (const [text, slots] of Object.entries(cases)) {
    const firsts = timingsOf(text).map((timing) => utc(nextSlot(timing, NOW)));
    assert.deepEqual(firsts, slots, text);
  }
});

test("a day is counted in the schedule's zone, whatever the system's is", (t) => {
  const { TZ = "" } = process.env;
  t.after(() => (TZ ? (process.env.TZ = TZ) : delete process.env.TZ));
  const now = Date.parse("2027-03-13T11:30Z");
  for (process.env.TZ of ["Pacific/Kiritimati", "America/Santiago", NEW_YORK]) {
    const read = (text: string): string => describeTiming(timingOf(text, now, "Pacific/Auckland")).slice(9);
    assert.deepEqual(["tomorrow 9am", "in 36h", "tonight at 2am", "mar 14 9am"].map(read), [
      "2027-03-15 at 09:00",
      "2027-03-15 at 12:30",
      "2027-03-14 at 02:00",
      "2027-03-14 at 09:00",
    ]);
  }
});

test("a word that is not understood is never skipped, wherever it stands", () => {
  for (const text of [
    "next monday at 9am",
    "in 1 hour and 5 minutes",
    "jan 3 2027 9am",
    "every 2h on weekdays",
    "last friday of every month at 4pm",
    "every other day at 9am starting tomorrow",
  ]) {
    const words = text.split(" ");
    for (const extra of ["maybe", "not", "until", "est", "or"])
      for (let place = 0; place <= words.length; place++) {
        const changed = words.toSpliced(place, 0, extra).join(" ");
        assert.ok("error" in readWhen(changed, { now: NOW, zone: NEW_YORK }), changed);
      }
  }
});

test("every cron line that an earlier release could store has the same days and times", async () => {
  const field = (low: number, high: number, names: string[] = []): fc.Arbitrary<string> => {
    const value = fc.oneof(fc.integer({ min: low, max: high }).map(String), ...names.map((name) => fc.constant(name)));
    const range = fc.oneof(
      fc.constant("*"),
      fc.tuple(value, value).map((ends) => ends.join("-")),
    );
    const stepped = fc.tuple(range, fc.integer({ min: 1, max: high })).map((parts) => parts.join("/"));
    return fc.array(fc.oneof(value, range, stepped), { minLength: 1, maxLength: 2 }).map((elements) => elements.join());
  };
  const fields = fc.tuple(field(0, 59), field(0, 23), field(1, 31), field(1, 12, ["jul"]), field(0, 7, ["sun", "wed"]));
  const days = Array.from({ length: 60 }, (_, index) => new Date(NOW - (NOW % DAY) + 6 * index * DAY));
  await fc.assert(
    fc.property(fields, (parts) => {
      let old;
      try {
        old = parseCronExpression(parts.join(" "));
      } catch {
        return fc.pre(false);
      }
      const { minutes, hours, runsOn } = readCron(parts.join(" ")) ?? assert.fail("It is refused.");
      const ranOn = (day: Date): boolean => {
        const [byDay, byWeekday] = [old.days.includes(day.getUTCDate()), old.weekdays.includes(day.getUTCDay())];
        return (
          old.months.includes(day.getUTCMonth()) &&
          (parts[2] === "*" ? byWeekday : parts[4] === "*" ? byDay : byDay || byWeekday)
        );
      };
      assert.deepEqual([minutes, hours, days.map(runsOn)], [old.minutes, old.hours, days.map(ranOn)]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("text that is not understood in full is refused with the cause, and with examples that are accepted", () => {
  const cases: Record<string, string[]> = {
    "could not be read": [
      "soon",
      "in 20",
      "in 500ms",
      "in 1,5h",
      "in -5m",
      "in 1h and",
      "in 1h 1h",
      "in 0.5 months",
      "in a few minutes",
      "5 min ago",
      "25:00",
      "13pm",
      "monday jan 1 9am",
      "last friday 9am",
      "next week at 9am",
      "tomorrow 9am-5pm",
      "tomorrow 9am or so",
      "every day at 9am until friday",
      "every monday at 9am and friday at 5pm",
      "in 2 mondays and fridays at 9am",
      "constructor",
      "last night at 9pm",
    ],
    "needs a time of day": [
      "",
      "9",
      "tomorrow",
      "every monday",
      "2027-01-03",
      "tonight",
      "nightly",
      "every morning at 9pm",
    ],
    "needs a day": ["every month at 9am"],
    "too many things": ["daily at 1, 2, 3, 4 and 5"],
    "has passed": [
      "today 9am",
      "this morning at 9am",
      "yesterday 5pm",
      "2026-12-29T15:15Z",
      "in 0m",
      "0001-01-01 09:00",
    ],
    "does not exist": ["2027-02-29 09:00", "2027-13-01T09:00Z", "april 31 9am", "monthly on the 32nd at 9am"],
    "at most once a minute": ["every 30s", "every second", "every 0 days"],
    "five years": ["in 9999 days", "in 6 years", "every 1000 weeks"],
    "whole days": ["every 2h at 9am"],
    "Several times": ["tomorrow 9am and 5pm"],
    "time zone": ["9am EST", "tomorrow 09:00 CEST", "9am Mars/Olympus", "9am utc+2"],
    "matches no date": ["0 0 30 2 *"],
    "five fields": [
      "* * * * * *",
      "* * * *",
      "5x * * * *",
      "1/5 * * * *",
      "*/90 * * * *",
      "*/0 * * * *",
      "60 * * * *",
      "@reboot",
    ],
    "too long": ["in 1m ".repeat(100)],
  };
  const examples = new Set<string>();
  for (const [cause, texts] of Object.entries(cases)) {
    for (const text of texts) {
      const result = JSON.stringify(readWhen(text, { now: NOW, zone: NEW_YORK }));
      assert.match(result, new RegExp(`${cause}.*Try `), text);
      for (const [, example] of result.matchAll(/`(.+?)`/g)) examples.add(example);
    }
  }
  assert.ok(examples.size > 10);
  for (const example of examples)
    for (const now of [NOW, NOW + 5 * DAY + 11 * 3_600_000, NOW + 4_000 * DAY]) timingOf(example, now);
});

test("a zone is an IANA name in any case, and never an abbreviation", () => {
  const names = [" america/new_york ", "utc", "Etc/UTC", "asia/kolkata", "US/Pacific"];
  assert.deepEqual(names.map(readZone), [NEW_YORK, "UTC", "UTC", "Asia/Kolkata", "America/Los_Angeles"]);
  for (const text of ["", "EST", "CST", "IST", "+02:00", "Europe/Nowhere"]) assert.equal(readZone(text), undefined);
});

test("when the clocks change, local times are kept and short intervals stay in real time", () => {
  // New York skips 02:00 to 03:00 on 14 March 2027 at 07:00 UTC, and repeats 01:00 on 7 November from 06:00 UTC.
  const cases: [text: string, now: string, slotsInUtc: string[]][] = [
    ["daily at 02:30", "03-13T00:00", ["03-13 07:30", "03-14 07:00", "03-15 06:30"]],
    ["0,30 2,3 * * *", "03-14T00:00", ["03-14 07:00", "03-14 07:30", "03-15 06:00"]],
    ["daily at 01:30", "11-06T00:00", ["11-06 05:30", "11-07 05:30", "11-08 06:30"]],
    ["30 1 * * *", "11-07T06:10", ["11-08 06:30"]],
    ["30 * * * *", "03-14T06:00", ["03-14 06:30", "03-14 07:30", "03-14 08:30"]],
    ["30 * * * *", "11-07T05:00", ["11-07 05:30", "11-07 06:30", "11-07 07:30"]],
    ["every 2 days", "03-11T14:00", ["03-13 14:00", "03-15 13:00"]],
    ["every 48h", "03-11T14:00", ["03-13 14:00", "03-15 14:00"]],
    ["in 1 day", "03-13T14:00", ["03-14 13:00"]],
    ["2027-03-14 02:30", "03-01T00:00", ["03-14 07:00"]],
    ["daily at 00:30 America/Santiago", "09-04T00:00", ["09-04 04:30", "09-05 04:00", "09-06 03:30"]],
    ["daily at 02:15 Australia/Lord_Howe", "10-01T00:00", ["10-01 15:45", "10-02 15:30", "10-03 15:15"]],
  ];
  for (const [text, time, slots] of cases) {
    const now = Date.parse(`2027-${time}Z`);
    assert.deepEqual(nextSlots(timingOf(text, now), now, slots.length).map(utc), slots, text);
  }
});

test("a year of slots is counted", () => {
  const end = NOW + 365 * DAY;
  for (const text of ["* * * * *", "every minute"]) {
    assert.deepEqual(slotsBetween(timingOf(text), NOW, end), { count: 365 * 24 * 60, last: end });
  }
  for (const text of ["daily at 01:30", "30 2 * * *"]) assert.equal(slotsBetween(timingOf(text), NOW, end)?.count, 365);
  assert.equal(nextSlots(timingOf("in 5m"), NOW, 3).length, 1);
});

test("counting slots agrees with stepping through them, in any zone", async () => {
  const texts = fc.constantFrom(
    "in 3h",
    "every 7h",
    "every 2 days at 02:30",
    "daily at 0:00 and 23:30",
    "15 * * * *",
    "*/30 0-3 * * *",
  );
  const zones = fc.constantFrom(
    NEW_YORK,
    "Europe/London",
    "America/Nuuk",
    "America/Santiago",
    "Pacific/Chatham",
    "Pacific/Kiritimati",
  );
  const weekends = fc.constantFrom("03-13", "03-27", "04-03", "09-04", "09-25", "10-30", "11-06");
  await fc.assert(
    fc.property(texts, zones, weekends, fc.nat(DAY), (text, zone, weekend, delay) => {
      const now = Date.parse(`2027-${weekend}`) + delay;
      const timing = timingOf(text, now, zone);
      const slots = nextSlots(timing, now, 12);
      for (const [index, slot] of slots.entries()) {
        assert.deepEqual(slotsBetween(timing, now, slot), { count: index + 1, last: slot });
        assert.equal(slotsBetween(timing, slots[index - 1] ?? now, slot - 1), undefined);
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});
