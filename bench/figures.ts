/** Samples, their percentiles, and the rows of the report. */
import { quantile, sampleWithReplacement } from "simple-statistics";

/** A percentile in milliseconds, with its 95% bootstrap interval. */
export interface Estimate {
  readonly value: number;
  readonly low: number;
  readonly high: number;
}

export interface Summary {
  readonly samples: number;
  readonly p50: Estimate;
  readonly p99: Estimate;
}

export interface Row {
  readonly measure: string;
  readonly result: string;
  /** Null for a figure that has no goal. */
  readonly goal: { readonly text: string; readonly isMet: boolean } | null;
  readonly series?: Readonly<Record<string, Summary>>;
  readonly data?: object;
}

const RESAMPLES = 1_000;

export function round(value: number, digits: number = 1): number {
  return Number(value.toFixed(digits));
}

export function summarize(samples: readonly number[]): Summary {
  const all = [...samples];
  const resamples = Array.from({ length: RESAMPLES }, () => sampleWithReplacement(all, all.length, Math.random));
  const estimate = (share: number): Estimate => {
    const spread = resamples.map((each) => quantile(each, share));
    const at = (values: number[], p: number): number => round(quantile(values, p), 2);
    return { value: at(all, share), low: at(spread, 0.025), high: at(spread, 0.975) };
  };
  return { samples: all.length, p50: estimate(0.5), p99: estimate(0.99) };
}

/** Each contender returns one or more named durations for a round. They take turns, and who goes first rotates. */
export async function interleave<Part extends string>(
  contenders: Readonly<Record<string, (index: number) => Promise<Record<Part, number>>>>,
  { warmUp, rounds }: { readonly warmUp: number; readonly rounds: number },
): Promise<(part: Part) => Record<string, Summary>> {
  const entries = Object.entries(contenders).map(([name, take]) => ({
    name,
    take,
    times: [] as Record<Part, number>[],
  }));
  for (let index = 0; index < warmUp + rounds; index++) {
    const first = index % entries.length;
    for (const { take, times } of [...entries.slice(first), ...entries.slice(0, first)]) {
      const time = await take(index);
      if (index >= warmUp) times.push(time);
    }
  }
  return (part) =>
    Object.fromEntries(entries.map(({ name, times }) => [name, summarize(times.map((time) => time[part]))]));
}

/** `ratioRow` and `differenceRow` compare the median of the first series with that of the second. */
function firstTwo(series: Record<string, Summary>): [Summary, Summary] {
  const [ours, theirs] = Object.values(series);
  if (!ours || !theirs) throw new Error("A comparison needs two series.");
  return [ours, theirs];
}

export function ratioRow(measure: string, series: Record<string, Summary>, limit: number | null): Row {
  const [ours, theirs] = firstTwo(series);
  const ratio = ours.p50.value / theirs.p50.value;
  const goal = limit === null ? null : { text: `${limit}x`, isMet: ratio <= limit };
  return { measure, series, goal, result: `${round(ratio, 2)}x` };
}

export function differenceRow(measure: string, series: Record<string, Summary>, limitMs: number | null): Row {
  const [ours, theirs] = firstTwo(series);
  const more = ours.p50.value - theirs.p50.value;
  const goal = limitMs === null ? null : { text: `+${limitMs} ms`, isMet: more <= limitMs };
  return { measure, series, goal, result: `${more < 0 ? "" : "+"}${round(more)} ms` };
}
