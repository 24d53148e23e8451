import uPlot from 'uplot';
import type { Clock } from '../lib/clock';
import { canvasColor } from '../lib/colors';
import { formatValue, type Unit } from '../lib/format';
import type { Interval } from '../lib/time';
import type { Display, Series } from './chart';
import { timeOptions, valueAxis, type PlotOptions } from './plot';

export interface PlotSettings {
  interval: Interval;
  display: Display;
  unit: Unit;
  clock: Clock;
  /** Values that the axis must reach, besides those of the series. */
  include: number[];
  threshold?: number;
}

const powersOfTwo = Array.from({ length: 70 }, (_, power) => 2 ** (power - 8));

function stack(series: Series[]): (number | null)[][] {
  const totals: number[] = [];
  return series.map(({ values }) => values.map((value, at) => (totals[at] = (totals[at] ?? 0) + (value ?? 0))));
}

// A value with a gap on each side has no line, and would be invisible without a dot.
const loneValues: uPlot.Series.Points.Filter = (plot, index) => {
  const values = Array.from(plot.data[index] ?? []);
  return values.flatMap((value, at) => (value != null && values[at - 1] == null && values[at + 1] == null ? [at] : []));
};

function drawThreshold(plot: uPlot, value: number) {
  const y = plot.valToPos(value, 'y', true);
  plot.ctx.save();
  plot.ctx.fillStyle = canvasColor('var(--danger)');
  for (let x = 0; x < plot.bbox.width; x += 10) plot.ctx.fillRect(plot.bbox.left + x, y, 6, devicePixelRatio);
  plot.ctx.restore();
}

export function timeSeriesPlot(
  times: number[],
  series: Required<Series>[],
  look: PlotSettings,
): [PlotOptions, uPlot.AlignedData] {
  const isBars = look.display === 'bars';
  const { threshold } = look;
  const time = timeOptions(look.interval, look.clock);
  const include = threshold === undefined ? look.include : [...look.include, threshold];
  const values = isBars ? stack(series) : series.map((one) => one.values);
  const styles = series.map(({ color }): uPlot.Series => {
    const paint = canvasColor(color);
    return isBars
      ? {
          fill: paint,
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars?.({ align: 1, size: [0.86, Infinity] }),
        }
      : {
          stroke: paint,
          width: 1.5,
          fill: series.length === 1 ? `${paint}1c` : undefined,
          points: { show: false, size: 6, fill: paint, filter: loneValues },
        };
  });
  // Each stacked bar starts at zero, so the tallest is painted first.
  if (isBars) [values, styles].forEach((list) => list.reverse());
  const range: uPlot.Range.Function = (_plot, min, max) => {
    const [low, high] = [Math.min(0, min, ...include), Math.max(0, max, ...include)];
    return [low * 1.08, high * 1.08 || (low < 0 ? 0 : look.unit === 'ratio' ? 0.01 : 1)];
  };
  const axis = valueAxis((value) => formatValue(value, look.unit));
  const options: PlotOptions = {
    tzDate: time.tzDate,
    scales: { x: time.scale, y: { range } },
    axes: [time.axis, look.unit.startsWith('bytes') ? { ...axis, incrs: powersOfTwo } : axis],
    series: [{}, ...styles],
    plugins: threshold === undefined ? [] : [{ hooks: { draw: (plot) => drawThreshold(plot, threshold) } }],
  };
  return [options, [times, ...values]];
}
