// The box on the heatmap, in the address and as a filter.
import { useMemo } from 'react';
import { allOf } from '../lib/filter';
import { formatDuration } from '../lib/format';
import { useParams, type Params } from '../lib/url';
import type { Box } from './heatmapGrid';

export function boxParams({ interval, minNs, maxNs }: Box): Params {
  return { box: [...interval, minNs, maxNs ?? ''].join('_'), view: 'compare' };
}

export function useBox(): Box | undefined {
  const text = useParams().get('box') ?? '';
  return useMemo(() => {
    const [, from, to, minNs, maxNs] = /^(\d{1,13})_(\d{1,13})_(\d{1,18})_(\d{0,18})$/.exec(text) ?? [];
    if (from === undefined) return undefined;
    return { interval: [Number(from), Number(to)], minNs: Number(minNs), maxNs: maxNs ? Number(maxNs) : undefined };
  }, [text]);
}

export function durationFilter({ minNs, maxNs }: Box): string {
  return allOf(`duration>=${minNs}ns`, maxNs === undefined ? '' : `duration<${maxNs}ns`);
}

export function describeDurations({ minNs, maxNs }: Box): string {
  return `${formatDuration(minNs)} ${maxNs === undefined ? 'or longer' : `to ${formatDuration(maxNs)}`}`;
}
