import type { Schemas } from '../api/types';
import { finite, isNumericType } from '../charts/series';
import { Link } from '../components/Link';
import { Table, type Column } from '../components/Table';
import { useClock } from '../lib/clock';
import { toText } from '../lib/json';
import { tracePath } from '../lib/url';
import { formatCell } from './numbers';

interface Row {
  place: number;
  cells: unknown[];
}

/** A cell shows its own unit, which may not be the one in the column's name. Keys and expressions stay as they are. */
function titleOf({ name, unit }: Schemas['PanelColumn']) {
  if (!/^[a-z][a-z\d_]*$/.test(name)) return name;
  const words = (unit ? name.replace(/_(ns|ms|seconds|bytes)$/, '') : name).replaceAll('_', ' ');
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function PanelTable({ label, table }: { label: string; table: Schemas['PanelTable'] }) {
  const all = table.columns ?? [];
  const titles = all.map(titleOf);
  const columns = all.map((column, index): Column<Row> => {
    const numeric = isNumericType(column.type);
    const title = titleOf(column);
    const isRepeated = titles.indexOf(title) !== titles.lastIndexOf(title);
    return {
      title: isRepeated ? `${column.name} (${index + 1})` : title,
      numeric,
      cell: ({ cells }) => <Cell column={column} value={cells[index]} />,
      sortBy: ({ cells }) => (numeric ? (finite(cells[index]) ?? -Number.MAX_VALUE) : toText(cells[index] ?? '')),
    };
  });
  const rows = (table.rows ?? []).map((cells, place) => ({ place, cells: cells ?? [] }));
  return (
    <div className="panel-table scroll">
      <Table label={label} columns={columns} rows={rows} rowKey={({ place }) => String(place)} />
    </div>
  );
}

function Cell({ column, value }: { column: Schemas['PanelColumn']; value: unknown }) {
  const clock = useClock();
  if (value === null) return <span className="muted">–</span>;
  const text = toText(value);
  if (column.name === 'trace_id' && /^[0-9a-f]{32}$/.test(text)) return <Link to={tracePath(text)}>{text}</Link>;
  const moment = column.type === 'TIMESTAMP WITH TIME ZONE' && clock.full(text);
  const shown = isNumericType(column.type) ? formatCell(value, column.unit) : moment || text.slice(0, 500);
  return <span title={text.slice(0, 2000)}>{shown}</span>;
}
