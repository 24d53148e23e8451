import { expect, test } from 'vitest';
import { moved, placeOf, resized, stepped, withAdded, without } from './layout';
import type { Panel } from './model';

const at = (x: number, y: number, width: number, height: number): Panel => ({
  type: 'table',
  grid: { x, y, width, height },
});
const twoOverOne = [at(0, 0, 6, 6), at(6, 0, 6, 6), at(0, 6, 12, 8)];

test('a key press passes a neighbour, and stops at an edge', () => {
  expect(stepped(twoOverOne, 2, 0, -1)).toEqual([at(0, 8, 6, 6), at(6, 8, 6, 6), at(0, 0, 12, 8)]);
  expect(stepped(twoOverOne, 0, 0, 1)).toEqual([at(0, 14, 6, 6), at(6, 0, 6, 6), at(0, 6, 12, 8)]);
  for (const [index, right, down] of [
    [0, -1, 0],
    [0, 0, -1],
    [1, 1, 0],
    [2, 0, 1],
  ] as const) {
    expect(stepped(twoOverOne, index, right, down)).toEqual(twoOverOne);
  }
});

test('a panel that grows pushes others down, and they rise when it goes', () => {
  const wider = resized(twoOverOne, 0, 1, 0);
  expect(wider).toEqual([at(0, 0, 7, 6), at(6, 6, 6, 6), at(0, 12, 12, 8)]);
  expect(without(wider, 0)).toEqual(twoOverOne.slice(1));
});

test('a new panel takes the free place in the last row', () => {
  expect(withAdded([at(0, 0, 6, 6)], { type: 'value' })[1]?.grid).toEqual(at(6, 0, 3, 3).grid);
  expect(withAdded(twoOverOne, { type: 'logs' })[3]?.grid).toEqual(at(0, 14, 12, 8).grid);
});

test('no run of changes gives a layout that the server would refuse', () => {
  let seed = 1;
  const below = (limit: number) => (seed = (seed * 48271) % 2147483647) % limit;
  let panels = [...twoOverOne, at(0, 14, 3, 3), at(3, 14, 1, 1), at(8, 30, 4, 5)];
  const layouts = new Set<string>();
  for (let step = 0; step < 200; step++) {
    panels = (below(2) ? moved : resized)(panels, below(panels.length), below(25) - 12, below(41) - 20);
    expect(panels).toHaveLength(6);
    layouts.add(JSON.stringify(panels));
    const cells = panels.map(placeOf).flatMap(({ x, y, width, height }) => {
      expect(x >= 0 && y >= 0 && width >= 1 && x + width <= 12 && height >= 1 && height <= 24).toBe(true);
      return Array.from(
        { length: width * height },
        (_, cell) => (y + Math.floor(cell / width)) * 12 + x + (cell % width),
      );
    });
    expect(new Set(cells).size).toBe(cells.length);
  }
  expect(layouts.size, 'different layouts tried').toBeGreaterThan(100);
});
