import { useApi } from '../../api/queries';
import type { Schemas } from '../../api/types';
import { Empty, Loaded } from '../../components/states';
import { Card, Notice, Stat } from '../../components/surfaces';
import { Table, type Column } from '../../components/Table';
import { useClock, type Clock } from '../../lib/clock';
import { formatBytes, formatValue, plural } from '../../lib/format';

type Outlook = Schemas['Outlook'];
type Row = Schemas['TableOutlook'];

const useOutlook = () => useApi('/api/v1/lake/outlook', {});
const nameOf = (row: Row) => `${row.tenant}.${row.table_name}`;
const dayOf = (clock: Clock, time: string) => clock.full(time).slice(0, 10);
const minuteOf = (clock: Clock, time: string) => clock.full(time).slice(0, 16);

/** Warns while new settings wait before they remove rows. */
export function WaitingRetention() {
  const clock = useClock();
  const until = useOutlook().data?.waits_until;
  if (!until) return null;
  return (
    <Notice tone="warning">
      New retention settings will remove data at {minuteOf(clock, until)}. If they are a mistake, correct them and
      reload Tarn before then.
    </Notice>
  );
}

function describeLevel({ trend, level_bytes, level_at }: Outlook, clock: Clock) {
  const size = formatValue(level_bytes, 'bytes');
  const when = level_at ? `around ${dayOf(clock, level_at)}` : 'now';
  const descriptions = {
    levels_off: { value: size, note: level_at ? `From ${when}` : 'It is about there now' },
    max_bytes: { value: size, note: `Its size limit, reached ${when}` },
    fills_disk: { value: 'Disk fills first', note: `At ${size}, ${when}` },
    unlimited: { value: 'No limit', note: 'Some rows are kept for ever' },
    unknown: { value: '–', note: 'Needs an hour of recent data' },
  };
  return descriptions[trend];
}

export function Level() {
  const clock = useClock();
  const outlook = useOutlook().data;
  const { value, note } = outlook ? describeLevel(outlook, clock) : { value: '–', note: undefined };
  return <Stat label="Levels off at" value={value} note={note} bad={outlook?.trend === 'fills_disk'} />;
}

function expiryColumns(outlook: Outlook, hasSizeLimit: boolean, clock: Clock): Column<Row>[] {
  const when = ({ next_expiry: next }: Row) => {
    if (!next) return hasSizeLimit ? 'At the size limit' : 'Never';
    return Date.parse(next.at) <= Date.parse(outlook.time) ? 'In the next cycle' : minuteOf(clock, next.at);
  };
  const what = ({ next_expiry: next }: Row) => {
    if (!next) return '–';
    const days = new Set([dayOf(clock, next.from), dayOf(clock, next.to)]);
    return `${plural(next.rows, 'row')} (${formatBytes(next.bytes)}) of ${[...days].join(' to ')}`;
  };
  return [
    { title: 'Table', width: 180, phoneWidth: 100, sortBy: nameOf, cell: nameOf },
    {
      title: 'Oldest data',
      width: 150,
      phoneWidth: 104,
      sortBy: (row) => row.oldest,
      cell: (row) => <span className="numeric">{dayOf(clock, row.oldest)}</span>,
    },
    { title: 'Expires next', desktopOnly: true, cell: what },
    { title: 'Expires at', width: 150, phoneWidth: 140, cell: (row) => <span className="numeric">{when(row)}</span> },
    {
      title: 'A day',
      width: 96,
      numeric: true,
      desktopOnly: true,
      cell: (row) => formatValue(row.bytes_per_day, 'bytes'),
    },
    {
      title: 'Levels off at',
      width: 112,
      numeric: true,
      desktopOnly: true,
      cell: (row) => (row.max_age_seconds === 0 ? 'no age limit' : formatValue(row.level_bytes, 'bytes')),
    },
  ];
}

export function Expiry({ hasSizeLimit }: { hasSizeLimit: boolean }) {
  const clock = useClock();
  const note = hasSizeLimit
    ? 'By age. At the size limit, the oldest rows go sooner.'
    : 'Sizes assume that data goes on arriving as in the last week.';
  return (
    <Card title="Expiry" note={note} className="capped">
      <Loaded query={useOutlook()}>
        {(outlook) => {
          if (!outlook.tables?.length) return <Empty title="Nothing to expire">The lake has no rows yet.</Empty>;
          const columns = expiryColumns(outlook, hasSizeLimit, clock);
          return <Table label="Expiry" columns={columns} rows={outlook.tables} rowKey={nameOf} />;
        }}
      </Loaded>
    </Card>
  );
}
