import { Link } from '../components/Link';
import { Badge } from '../components/surfaces';
import { Table, type Column } from '../components/Table';
import { useClock } from '../lib/clock';
import { formatAgo } from '../lib/format';
import { LabelChips, Severity, StateBadge } from './badges';
import { ownLabels, type Alert } from './model';

/** `selected` is the id of an alert whose details take the room of some columns. */
export function AlertTable({ alerts, selected }: { alerts: Alert[]; selected?: string }) {
  const clock = useClock();
  const columns: Column<Alert>[] = [
    {
      title: 'State',
      width: 88,
      cell: ({ state, silenced_by }) => (silenced_by?.length ? <Badge>Silenced</Badge> : <StateBadge state={state} />),
    },
    {
      title: 'Alert',
      cell: ({ id, labels, summary }) => (
        <Link className="row-target two-lines" to="/alerts" params={{ alert: id }}>
          <span className="row chips">
            <span className="truncate">{labels.alertname}</span>
            <LabelChips labels={ownLabels(labels)} />
          </span>
          <span className="truncate muted small">{summary}</span>
        </Link>
      ),
    },
    { title: 'Severity', width: 84, desktopOnly: true, cell: ({ labels }) => <Severity severity={labels.severity} /> },
    {
      title: 'Since',
      width: 104,
      numeric: true,
      desktopOnly: true,
      cell: ({ since }) => <span title={clock.full(since)}>{formatAgo(since)}</span>,
    },
  ];
  return (
    <Table
      label="Alerts"
      columns={selected ? columns.slice(0, 2) : columns}
      rows={alerts}
      rowKey={({ id }) => id}
      isSelected={({ id }) => id === selected}
    />
  );
}
