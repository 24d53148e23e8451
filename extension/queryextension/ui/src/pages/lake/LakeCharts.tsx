import { useApi } from '../../api/queries';
import type { Schemas } from '../../api/types';
import type { Chart } from '../../charts/chart';
import { TimeSeries } from '../../charts/TimeSeries';
import { Loaded, type Loadable } from '../../components/states';
import { ChartCard } from '../../frames/ChartCard';
import { hour, minute } from '../../lib/time';
import { sumByStep, type Reading } from './history';

// A rule's SQL cannot read the lake's reports.
const lakeMeasure = (measure: string) => ({ type: 'lake', measure }) as const;
const bySql = (sql: string) => ({ kind: 'sql', sql }) as const;

/** The hourly samples, and then each tenant's size now. */
function useSizes({ time, tables }: Schemas['LakeResponse']) {
  const samples = useApi('/api/v1/lake/storage', {});
  const sizes = new Map<string, number>();
  for (const { tenant, bytes } of tables ?? []) sizes.set(tenant, (sizes.get(tenant) ?? 0) + bytes);
  const present = [...sizes].map(([tenant, bytes]) => ({ time, tenant, bytes }));
  return { ...samples, data: samples.data && [...samples.data, ...present] };
}

export function LakeCharts({ lake }: { lake: Schemas['LakeResponse'] }) {
  const now = Date.parse(lake.time);
  return (
    <div className="columns">
      <History
        chart={{
          title: 'Size by tenant',
          unit: 'bytes',
          query: bySql('SELECT time, tenant, bytes FROM lake_storage'),
          alertOn: lakeMeasure('disk_full_in'),
        }}
        query={useSizes(lake)}
        read={({ time, tenant, bytes }) => ({ time, label: tenant, value: bytes })}
        step={hour}
        now={now}
      />
      <History
        chart={{
          title: 'Rows an hour by tenant',
          display: 'bars',
          query: bySql('SELECT hour, tenant, rows FROM lake_activity'),
          alertOn: lakeMeasure('quota_full_in'),
        }}
        query={useApi('/api/v1/lake/activity', {})}
        read={(row) => ({ time: row.hour, label: row.tenant, value: row.rows })}
        step={hour}
        now={now}
      />
      <History
        chart={{
          title: 'Snapshots a minute',
          display: 'bars',
          query: bySql('SELECT minute, snapshots FROM lake_snapshots'),
          alertOn: lakeMeasure('snapshot_excess'),
        }}
        query={useApi('/api/v1/lake/snapshots', {})}
        read={(row) => ({ time: row.minute, label: 'snapshots', value: row.snapshots })}
        step={minute}
        now={now}
      />
    </div>
  );
}

interface HistoryProps<Row> {
  chart: Chart;
  query: Loadable<Row[] | null>;
  read: (row: Row) => Reading;
  step: number;
  now: number;
}

function History<Row>({ chart, query, read, step, now }: HistoryProps<Row>) {
  const { title, unit, display } = chart;
  return (
    <ChartCard chart={chart}>
      <Loaded query={query}>
        {(rows) => (
          <TimeSeries
            label={title}
            data={sumByStep((rows ?? []).map(read), step, now, display === 'bars' ? 0 : null)}
            unit={unit}
            display={display}
            height={130}
            onZoom={null}
          />
        )}
      </Loaded>
    </ChartCard>
  );
}
