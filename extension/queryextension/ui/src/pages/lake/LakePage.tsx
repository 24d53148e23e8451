import { useApi } from '../../api/queries';
import type { Schemas } from '../../api/types';
import { Loaded } from '../../components/states';
import { Notice, Stat, Stats } from '../../components/surfaces';
import { Page } from '../../frames/Page';
import { RefreshButton, ZoneChoice } from '../../frames/TimePicker';
import { formatBytes, formatCount, formatValue, plural } from '../../lib/format';
import { LakeCharts } from './LakeCharts';
import { Expiry, Level, WaitingRetention } from './LakeOutlook';
import { Compactions, Gate, Retention, tooManySmallFiles, Usage } from './LakeTables';

type Lake = Schemas['LakeResponse'];

export default function LakePage() {
  const actions = (
    <>
      <ZoneChoice />
      <RefreshButton />
    </>
  );
  return (
    <Page title="Lake" timePicker={false} actions={actions}>
      <Loaded query={useApi('/api/v1/lake', {})}>
        {(lake) => (
          <>
            <Warnings lake={lake} />
            <KeyStats lake={lake} />
            <LakeCharts lake={lake} />
            <Expiry hasSizeLimit={lake.max_bytes > 0} />
            <Usage lake={lake} />
            <div className="columns wide">
              <Gate lake={lake} />
              <Retention lake={lake} />
            </div>
            <Compactions />
          </>
        )}
      </Loaded>
    </Page>
  );
}

const isBehindWithMerges = (lake: Lake) => lake.tables?.some((table) => table.small_files > tooManySmallFiles);

function Warnings({ lake }: { lake: Lake }) {
  return (
    <>
      {lake.refusing && <Notice tone="danger">Telemetry is being refused: {lake.refusing}</Notice>}
      {lake.last_error && <Notice tone="danger">Upkeep failed, and will be tried again: {lake.last_error}</Notice>}
      <WaitingRetention />
      {lake.unreadable_files > 0 && (
        <Notice tone="danger">
          Merges met {plural(lake.unreadable_files, 'damaged file')}. Run <code>tarn verify</code>.
        </Notice>
      )}
      {isBehindWithMerges(lake) && (
        <Notice tone="warning">Merges are not keeping up. Check that Tarn has CPU and disk to spare.</Notice>
      )}
    </>
  );
}

function KeyStats({ lake }: { lake: Lake }) {
  const total = (field: 'rows' | 'files' | 'small_files') =>
    (lake.tables ?? []).reduce((sum, table) => sum + table[field], 0);
  const growth = lake.growth_bytes_per_day;
  return (
    <Stats>
      <Stat label="Size" value={formatBytes(lake.live_bytes)} note={plural(total('rows'), 'row')} />
      <Stat
        label="Growth a day"
        value={formatValue(growth, 'bytes')}
        note={growth === null ? 'Known after an hour' : 'Over the last day'}
      />
      <Level />
      <Stat
        label="Free disk"
        value={formatBytes(lake.disk_free_bytes)}
        note={`of ${formatBytes(lake.disk_bytes)}`}
        bad={lake.disk_free_bytes < 2 * lake.min_free_bytes}
      />
      <Stat
        label="Small files"
        value={formatCount(total('small_files'))}
        note={`of ${plural(total('files'), 'file')}`}
        bad={isBehindWithMerges(lake)}
      />
      <Stat
        label="Rollup lag"
        value={formatValue(lake.rollup_lag_seconds, 's')}
        note={`${formatBytes(lake.buffer_bytes)} waits for a flush`}
      />
    </Stats>
  );
}
