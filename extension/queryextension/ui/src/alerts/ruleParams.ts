import type { Chart } from '../charts/chart';
import type { Params } from '../lib/url';

/** The parameters of /alerts/new that start a rule about what a chart shows. */
export function ruleParams({ title: name, query, alertOn }: Chart): Params {
  if (alertOn) return { name, ...alertOn };
  switch (query.kind) {
    case 'aggregate': {
      // A rule has one number.
      const measure = query.measures.find((one) => one.startsWith('p95')) ?? query.measures[0];
      return { name, type: query.signal, filter: query.filter, measure, group_by: query.groupBy };
    }
    case 'heatmap':
      return { name, type: 'spans', filter: query.filter, measure: 'p95(duration)' };
    case 'promql':
      return { name, type: 'promql', expression: query.query };
    case 'sql':
      return { name, type: 'sql', charted_sql: query.sql };
  }
}
