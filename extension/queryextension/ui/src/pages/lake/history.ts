import type { SeriesSet } from '../../charts/chart';

export interface Reading {
  time: string;
  label: string;
  value: number;
}

/** Adds readings up in steps, from the first until now. A step without one is zero, or a gap. */
export function sumByStep(readings: Reading[], step: number, now: number, absent: 0 | null): SeriesSet {
  const stepOf = (time: number) => Math.floor(time / step);
  // A young lake still gets an axis of some length.
  const first = Math.min(stepOf(now) - 11, ...readings.slice(0, 1).map(({ time }) => stepOf(Date.parse(time))));
  const times = Array.from({ length: stepOf(now) - first + 1 }, (_, at) => (first + at) * step);
  const series = new Map<string, (number | null)[]>();
  for (const { time, label, value } of readings) {
    const values = series.get(label) ?? times.map((): number | null => absent);
    const at = Math.min(stepOf(Date.parse(time)) - first, times.length - 1);
    values[at] = absent === null ? value : (values[at] ?? 0) + value;
    series.set(label, values);
  }
  return {
    times,
    interval: [first * step, (stepOf(now) + 1) * step],
    series: [...series].map(([label, values]) => ({ label, values })),
  };
}
