import { useMemo } from 'react';
import type { SqlResult } from '../api/types';
import { Empty } from '../components/states';
import type { Unit } from '../lib/format';
import { toText } from '../lib/json';
import { Bars } from './Bars';
import { finite, fromSql, sqlRoles } from './series';
import { TimeSeries } from './TimeSeries';

const maxBars = 100;

/** A result over time if it has a timestamp, and else as a bar for each row, of its last number. */
export function SqlChart({ result, unit }: { result: SqlResult; unit?: Unit }) {
  const overTime = useMemo(() => fromSql(result), [result]);
  // The query has its own time range, which the page's cannot change.
  if (overTime) return <TimeSeries label="the result" data={overTime} unit={unit} onZoom={null} />;
  const { values, labels } = sqlRoles(result);
  const value = values.at(-1);
  if (!value) return <Empty title="Nothing to chart">Select a number, with a timestamp or a label beside it.</Empty>;
  const naming = labels.length > 0 ? labels : values.slice(0, -1);
  const rows = result.rows ?? [];
  const bars = rows.slice(0, maxBars).map((row) => ({
    label: naming.flatMap(({ index }) => (row?.[index] === null ? [] : toText(row?.[index]))).join(' · '),
    value: finite(row?.[value.index]),
  }));
  return (
    <div className="scroll">
      <h3 className="padded">
        {value.name} {rows.length > maxBars && <span className="muted small">in the first {maxBars} rows</span>}
      </h3>
      <Bars label={value.name} bars={bars} unit={unit} />
    </div>
  );
}
