// Where panels lie. Each change lets them rise into the gaps, so none ever overlap.
import { bottom, collides, moveElement, verticalCompactor, type Layout } from 'react-grid-layout/core';
import type { Panel, PanelType } from './model';

export type Place = Required<NonNullable<Panel['grid']>>;

export const columns = 12;
const smallest = 2;
const tallest = 24;

/** As the server's. */
const defaultSizes: Partial<Record<PanelType, Pick<Place, 'width' | 'height'>>> = {
  value: { width: 3, height: 3 },
  text: { width: columns, height: 3 },
  logs: { width: columns, height: 8 },
  traces: { width: columns, height: 8 },
};

export function placeOf({ type, grid }: Panel): Place {
  return { x: 0, y: 0, width: 6, height: 6, ...defaultSizes[type], ...grid };
}

export const inReadingOrder = (panels: Panel[]) =>
  panels.toSorted((a, b) => placeOf(a).y - placeOf(b).y || placeOf(a).x - placeOf(b).x);

const itemOf = ({ x, y, width, height }: Place, index: number) => ({ i: String(index), x, y, w: width, h: height });
const layoutOf = (panels: Panel[]) => panels.map(placeOf).map(itemOf);
const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(value, most));

function compacted(panels: Panel[], layout: Layout = layoutOf(panels)): Panel[] {
  const items = new Map(verticalCompactor.compact(layout, columns).map((item) => [item.i, item]));
  return panels.map((panel, index) => {
    const item = items.get(String(index));
    return item ? { ...panel, grid: { x: item.x, y: item.y, width: item.w, height: item.h } } : panel;
  });
}

export function moved(panels: Panel[], index: number, right: number, down: number): Panel[] {
  const layout = layoutOf(panels);
  const item = layout[index];
  if (!item) return panels;
  const [x, y] = [clamp(item.x + right, 0, columns - item.w), Math.max(0, item.y + down)];
  return compacted(panels, moveElement(layout, item, x, y, true, false, 'vertical', columns));
}

/** One key press. Up and down go past a neighbour, since a panel that moved less would settle where it was. */
export function stepped(panels: Panel[], index: number, right: number, down: number): Panel[] {
  if (down === 0) return moved(panels, index, right, 0);
  const start = compacted(panels);
  const farthest = bottom(layoutOf(start));
  for (let rows = 1; rows <= farthest; rows++) {
    const next = moved(start, index, 0, rows * down);
    if (next[index]?.grid?.y !== start[index]?.grid?.y) return next;
  }
  return start;
}

export function resized(panels: Panel[], index: number, wider: number, taller: number): Panel[] {
  const layout = layoutOf(panels);
  const item = layout[index];
  if (!item) return panels;
  item.w = Math.min(Math.max(item.w + wider, smallest), columns - item.x);
  item.h = clamp(item.h + taller, smallest, tallest);
  // Whatever is in the way gives way, even if it starts higher up.
  for (const other of layout) if (collides(item, other)) other.y = Math.max(other.y, item.y);
  return compacted(panels, layout);
}

export const without = (panels: Panel[], index: number) => compacted(panels.toSpliced(index, 1));

/** Adds a panel at the first free place that is not above the last row. */
export function withAdded(panels: Panel[], panel: Panel): Panel[] {
  const layout = layoutOf(panels);
  for (let cell = Math.max(0, ...layout.map(({ y }) => y)) * columns; ; cell++) {
    const grid = { ...placeOf(panel), x: cell % columns, y: Math.floor(cell / columns) };
    const isFree = !layout.some((other) => collides(itemOf(grid, panels.length), other));
    if (isFree && grid.x + grid.width <= columns) return [...panels, { ...panel, grid }];
  }
}
