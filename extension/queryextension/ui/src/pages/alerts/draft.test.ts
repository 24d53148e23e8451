import { expect, test } from 'vitest';
import type { Rule } from '../../alerts/model';
import { ruleParams } from '../../alerts/ruleParams';
import type { SqlResult } from '../../api/types';
import type { Chart } from '../../charts/chart';
import { withParams } from '../../lib/url';
import { draftFrom, sqlForRule, toRule } from './draft';

test('a rule has only what its source and its operator take', () => {
  const query = { measure: 'silence', service: 'cart', min_requests: 5, filter: 'a', expression: 'up', group_by: [] };
  const draft = { name: 'n', for: '', labels: {}, window: '5m', threshold: '0' };
  expect(toRule({ ...draft, query: { ...query, type: 'service' } })).toEqual({
    name: 'n',
    window: '5m',
    threshold: '0',
    query: { type: 'service', measure: 'silence', service: 'cart' },
  });
  expect(toRule({ ...draft, op: 'exists', query: { ...query, type: 'promql' } })).toEqual({
    name: 'n',
    op: 'exists',
    query: { type: 'promql', expression: 'up' },
  });
});

test.each<[Omit<Chart, 'title'>, Rule['query']]>([
  [
    { query: { kind: 'aggregate', signal: 'logs', filter: 'a&b', measures: ['count'], groupBy: ['level', 'x'] } },
    { type: 'logs', filter: 'a&b', measure: 'count', group_by: ['level', 'x'] },
  ],
  [
    { query: { kind: 'aggregate', signal: 'spans', filter: '', measures: ['p50(duration)', 'p95(duration)'] } },
    { type: 'spans', measure: 'p95(duration)' },
  ],
  [{ query: { kind: 'heatmap', filter: 'a' } }, { type: 'spans', filter: 'a', measure: 'p95(duration)' }],
  [{ query: { kind: 'promql', query: 'a + b' } }, { type: 'promql', expression: 'a + b' }],
  [
    { query: { kind: 'heatmap', filter: 'a' }, alertOn: { type: 'service', measure: 'p99', service: 'cart' } },
    { type: 'service', measure: 'p99', service: 'cart' },
  ],
])('the chart %j becomes a rule', (chart, query) => {
  const { searchParams } = new URL(withParams('http://tarn', ruleParams({ title: 'T', ...chart })));
  expect(toRule(draftFrom(searchParams))).toEqual({ name: 'T', op: 'above', query });
});

test('a chart’s SQL is given a column named value', () => {
  const of = (types: Record<string, string>) =>
    ({ columns: Object.entries(types).map(([name, type]) => ({ name, type })) }) as SqlResult;
  expect(sqlForRule('Q', of({ k: 'VARCHAR', value: 'DOUBLE' }))).toBe('Q');
  expect(sqlForRule('Q; ', of({ 'a"b': 'VARCHAR', n: 'BIGINT' }))).toBe('SELECT "a""b", "n" AS value\nFROM (\nQ\n)');
});
