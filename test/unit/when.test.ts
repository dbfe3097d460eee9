import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import * as v from "valibot";
import {
  describeTiming,
  nextSlot,
  nextSlots,
  slotsBetween,
  timingSchema,
  type Timing,
} from "../../src/protocol/timing.ts";
import { readWhen } from "../../src/protocol/when.ts";
import { DAY, readZone } from "../../src/protocol/zones.ts";

const NEW_YORK = "America/New_York";
/** A Tuesday, at 10:15 in New York. */
const NOW = Date.parse("2026-12-29T15:15Z");

function timingOf(text: string, now = NOW, zone = NEW_YORK): Timing {
  const reading = readWhen(text, { now, zone });
  assert.ok("timing" in reading, `${text}: ${JSON.stringify(reading)}`);
  return v.parse(timingSchema, JSON.parse(JSON.stringify(reading.timing)));
}

function utc(instant: number | undefined): string {
  return new Date(instant ?? 0).toISOString().slice(5, 16).replace("T", " ");
}

test("a single time is read as people type it", () => {
  const cases: Record<string, string[]> = {
    "2026-12-29 at 10:35": ["in 20m", "In 20 Minutes.", "`in 20 min`", " “in\u00a0twenty  mins” ", "in 1200s"],
    "2026-12-29 at 10:25": ["in ten minutes", "10 minutes from now", "after 10m"],
    "2026-12-29 at 21:30": ["tonight at 9.30pm", "21:30 tonight", "this evening at 9:30 pm"],
    "2026-12-30 at 02:00": ["tonight at 2am"],
    "2026-12-29 at 10:45": ["in half an hour", "in 0.5h"],
    "2026-12-29 at 11:00": ["in forty-five minutes", "in forty five minutes", "11:00", "at 11 a.m."],
    "2026-12-29 at 11:45": [
      "in 1h30m",
      "in 1h30",
      "in 1 hour and 30 minutes",
      "in an hour and a half",
      "in 1 hour, 30 min",
    ],
    "2026-12-29 at 12:00": ["noon", "12pm", "today at noon", "tuesday 12:00"],
    "2026-12-30 at 00:00": ["midnight", "12am", "tonight at midnight"],
    "2026-12-30 at 09:00": ["tomorrow 9am", "9am tomorrow", "9:00", "Tomorrow, at 9\u202fAM", "in 1 day at 9am"],
    "2026-12-30 at 10:15": ["10:15", "in a day"],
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
    ["monthly on the 15th at 9:30", "on day 15 of the month at 09:30", "01-15 14:30"],
    ["on the 1st of every month at 9am", "on day 1 of the month at 09:00", "01-01 14:00"],
    ["daily at 7:00", "every day at 07:00", "12-30 12:00"],
    ["every day at 5:30pm and 9am", "every day at 09:00 and 17:30", "12-29 22:30"],
    ["daily", "every day at 10:15", "12-30 15:15"],
    ["weekly", "every week at 10:15", "01-05 15:15"],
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

test("text that is not understood in full is refused with the cause and examples", () => {
  const cases: Record<string, string[]> = {
    "could not be read": [
      "soon",
      "20m",
      "in 20",
      "in 2 months",
      "in 500ms",
      "in 1,5h",
      "in -5m",
      "in 1h and",
      "25:00",
      "13pm",
      "01/03/2027 9am",
      "next friday 5pm",
      "monday and thursday 8am",
      "every other monday at 9am",
      "every 2h on weekdays",
      "every day at 9am except sunday",
      "tomorrow 9am or so",
      "constructor",
      "last night at 9pm",
      "every month at 9am",
    ],
    "needs a time of day": ["", "9", "tomorrow", "tomorrow at 9", "every monday", "2027-01-03"],
    "such as `9am`": [
      "tonight",
      "nightly",
      "tonight at 9:30",
      "tonight at 12:30",
      "friday night at 2am",
      "every morning at 9pm",
    ],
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
    "five years": ["in 99999999999999999999 days", "every 1000 weeks"],
    "whole days": ["every 2h at 9am"],
    "Several times": ["tomorrow 9am and 5pm"],
    "time zone": ["9am EST", "tomorrow 09:00 CEST", "9am Mars/Olympus", "9am utc+2"],
    "matches no date": ["0 0 30 2 *"],
    "five fields": [
      "* * * * * *",
      "* * * *",
      "5x * * * *",
      "1/5 * * * *",
      "0 0 * * 1#2",
      "0 0 * * 5L",
      "*/90 * * * *",
      "*/0 * * * *",
      "60 * * * *",
      "@reboot",
    ],
    "too long": ["in 1m ".repeat(100)],
  };
  for (const [cause, texts] of Object.entries(cases)) {
    for (const text of texts) {
      assert.match(JSON.stringify(readWhen(text, { now: NOW, zone: NEW_YORK })), new RegExp(`${cause}.*Try `), text);
    }
  }
});

test("a zone is an IANA name in any case, and never an abbreviation", () => {
  const names = [" america/new_york ", "utc", "Etc/UTC", "asia/kolkata", "US/Pacific"];
  assert.deepEqual(names.map(readZone), [NEW_YORK, "UTC", "UTC", "Asia/Kolkata", "America/Los_Angeles"]);
  for (const text of ["", "EST", "CST", "IST", "+02:00", "Europe/Nowhere"]) assert.equal(readZone(text), undefined);
});

test("when the clocks change, local times are kept and short intervals stay in real time", () => {
  // New York skips 02:00 to 03:00 on 14 March 2027 at 07:00 UTC, and repeats 01:00 on 7 November from 06:00 UTC.
  const cases: [text: string, now: string, slotsInUtc: string[]][] = [
    ["daily at 2:30", "03-13T00:00", ["03-13 07:30", "03-14 07:00", "03-15 06:30"]],
    ["0,30 2,3 * * *", "03-14T00:00", ["03-14 07:00", "03-14 07:30", "03-15 06:00"]],
    ["daily at 1:30", "11-06T00:00", ["11-06 05:30", "11-07 05:30", "11-08 06:30"]],
    ["30 1 * * *", "11-07T06:10", ["11-08 06:30"]],
    ["30 * * * *", "03-14T06:00", ["03-14 06:30", "03-14 07:30", "03-14 08:30"]],
    ["30 * * * *", "11-07T05:00", ["11-07 05:30", "11-07 06:30", "11-07 07:30"]],
    ["every 2 days", "03-11T14:00", ["03-13 14:00", "03-15 13:00"]],
    ["every 48h", "03-11T14:00", ["03-13 14:00", "03-15 14:00"]],
    ["in 1 day", "03-13T14:00", ["03-14 13:00"]],
    ["2027-03-14 02:30", "03-01T00:00", ["03-14 07:00"]],
    ["daily at 00:30 America/Santiago", "09-04T00:00", ["09-04 04:30", "09-05 04:00", "09-06 03:30"]],
    ["daily at 2:15 Australia/Lord_Howe", "10-01T00:00", ["10-01 15:45", "10-02 15:30", "10-03 15:15"]],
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
  for (const text of ["daily at 1:30", "30 2 * * *"]) assert.equal(slotsBetween(timingOf(text), NOW, end)?.count, 365);
  assert.equal(nextSlots(timingOf("in 5m"), NOW, 3).length, 1);
});

test("counting slots agrees with stepping through them, in any zone", async () => {
  const texts = fc.constantFrom(
    "in 3h",
    "every 7h",
    "every 2 days at 2:30",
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
