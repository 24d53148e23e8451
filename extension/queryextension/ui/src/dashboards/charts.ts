// Turns the charts of other pages into panels, and back.
import type { Chart, ChartQuery } from '../charts/chart';
import { formatOf, omitEmpty, signalOf, units, type Panel, type PanelResult, type PanelType } from './model';

// Outside a dashboard, $name is only text.
const literal = (text: string) => text.replace(/\$(?=[A-Za-z_]|\{[A-Za-z_]\w*\})/g, () => '$$');
const promQLString = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#.*/g;
const sqlToken = /\bE'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"[^"]*"|--.*|\/\*[^]*?\*\/|(\$\w*\$)[^]*?\1/gi;

function panelQueryOf(query: ChartQuery): Panel['query'] {
  switch (query.kind) {
    case 'aggregate': {
      const { signal, filter, measures, groupBy } = query;
      return { aggregate: omitEmpty({ signal, filter: literal(filter), measures, group_by: groupBy }) };
    }
    case 'heatmap':
      return { filter: literal(query.filter) };
    case 'promql':
      return { promql: query.query.replace(promQLString, literal) };
    case 'sql':
      return { sql: query.sql.replace(sqlToken, (token) => (token.startsWith("'") ? literal(token) : token)) };
  }
}

/** SQL that says nothing of how it is drawn may have no times or numbers, and only a table takes anything. */
export function defaultPanelType({ query, unit, display }: Chart): PanelType {
  if (query.kind === 'heatmap') return 'heatmap';
  return query.kind === 'sql' && !unit && !display ? 'table' : 'timeseries';
}

export function panelOf(chart: Chart, type: PanelType): Panel {
  return omitEmpty({
    title: chart.title,
    type,
    query: panelQueryOf(chart.query),
    unit: units.find(({ format }) => format === chart.unit)?.value,
    stacked: type === 'timeseries' && chart.display === 'bars',
  });
}

/** The result has the query with its variables filled in. */
export function chartOf(title: string, panel: Panel, { query, chart }: PanelResult): Chart {
  const { aggregate, promql, sql, filter = '' } = query;
  const look = { title, unit: formatOf(chart?.unit ?? panel.unit), display: panel.stacked ? 'bars' : 'lines' } as const;
  if (promql) return { ...look, query: { kind: 'promql', query: promql } };
  if (sql) return { ...(chart ? look : { title }), query: { kind: 'sql', sql } };
  if (!aggregate) return { title, query: { kind: 'heatmap', filter } };
  return {
    ...look,
    query: {
      kind: 'aggregate',
      signal: signalOf(aggregate.signal),
      filter: aggregate.filter ?? '',
      measures: aggregate.measures ?? ['count'],
      groupBy: aggregate.group_by ?? [],
    },
  };
}
