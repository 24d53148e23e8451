import { expect, test } from 'vitest';
import type { ChartQuery } from '../../charts/chart';
import { changesBetween } from '../../dashboards/changes';
import { panelOf } from '../../dashboards/charts';
import type { Panel } from '../../dashboards/model';
import { formatCell } from '../../dashboards/numbers';
import { ExactNumber } from '../../lib/json';
import { formOf, panelFrom } from './panelForm';

test.each<Panel>([
  { type: 'timeseries', stacked: true, unit: 'bytes', query: { promql: 'up', min_step: '1m', limit: 5 } },
  { type: 'bars', query: { aggregate: { signal: 'logs', filter: 'a=b', measures: ['rate'], group_by: ['$key'] } } },
  { type: 'table', title: 'Rows', query: { sql: 'SELECT 1' } },
  { type: 'traces', query: { filter: 'a=b', slowest: true } },
  { type: 'logs' },
  { type: 'text', text: '# Notes' },
])('the editor gives back the $type panel that it was given', (panel) => {
  expect(panelFrom(formOf(panel))).toEqual(panel);
});

test('another type keeps only what it can have', () => {
  const form = formOf({ type: 'timeseries', stacked: true, unit: 'bytes', query: { aggregate: { filter: 'a=b' } } });
  expect(panelFrom({ ...form, type: 'heatmap' })).toEqual({ type: 'heatmap', query: { filter: 'a=b' } });
});

test('a dollar in a chart from elsewhere does not become a variable', () => {
  const queryOf = (query: ChartQuery) => panelOf({ title: '', query }, 'table').query;
  expect(queryOf({ kind: 'heatmap', filter: 'name="$job" a~"b$"' })).toEqual({ filter: 'name="$$job" a~"b$"' });
  expect(queryOf({ kind: 'promql', query: 'up{a="$job"}' })).toEqual({ promql: 'up{a="$$job"}' });
  expect(queryOf({ kind: 'sql', sql: `SELECT '$job', '$.a', $q$'$b'$q$ AS "$c"` })).toEqual({
    sql: `SELECT '$$job', '$.a', $q$'$b'$q$ AS "$c"`,
  });
});

test('changes are told by panel', () => {
  const text = (title: string, words: string, y = 0): Panel => ({ type: 'text', title, text: words, grid: { y } });
  const before = {
    title: 'A',
    panels: [text('same', 'a'), text('moved', 'b'), text('edited', 'c'), text('gone', 'd')],
  };
  const after = {
    title: 'B',
    panels: [text('new', 'e'), text('edited', 'f'), text('moved', 'b', 3), text('same', 'a')],
  };
  expect(changesBetween(before, { ...before, variables: [], description: '' })).toEqual([]);
  expect(changesBetween(before, after)).toEqual([
    'Renamed to “B”',
    'Added “new”',
    'Changed “edited”',
    'Removed “gone”',
    'Moved or resized panels',
  ]);
});

test('whole numbers keep their digits, and others take their unit', () => {
  expect(formatCell(new ExactNumber('9007199254740993'))).toBe('9007199254740993');
  expect(formatCell(1234567)).toBe('1,234,567');
  expect(formatCell(1500000, 'nanoseconds')).toBe('1.5 ms');
  expect(formatCell(null, 'bytes')).toBe('–');
});
