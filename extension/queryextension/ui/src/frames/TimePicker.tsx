import { useIsFetching } from '@tanstack/react-query';
import { Clock as ClockIcon, RefreshCw, ZoomOut } from 'lucide-react';
import { useEffect, useState, type FormEvent } from 'react';
import { refreshAll } from '../api/queries';
import { Button, Field, IconButton, Input, Segmented, Select } from '../components/controls';
import { Popover } from '../components/overlays';
import { useClock, type Clock } from '../lib/clock';
import {
  minute,
  parseLength,
  parseMoment,
  resolveRange,
  second,
  setTimeRange,
  useTimeRange,
  zoomTo,
  type TimeRange,
} from '../lib/time';
import { useChoice, useParam } from '../lib/url';

const presets = ['5m', '15m', '30m', '1h', '3h', '6h', '24h', '7d', '30d'];
const unitNames: Record<string, string> = { s: 'second', m: 'minute', h: 'hour', d: 'day', w: 'week' };

function describeRange(range: TimeRange, clock: Clock): string {
  const [, count, unit = ''] = /^now-(\d+)([smhdw])$/.exec(range.from) ?? [];
  if (count && range.to === 'now')
    return count === '1' ? `Last ${unitNames[unit]}` : `Last ${count} ${unitNames[unit]}s`;
  const [from, to] = resolveRange(range);
  if (Number.isNaN(from + to)) return `${range.from} – ${range.to}`;
  const end = range.to === 'now' ? 'now' : clock.date(from) === clock.date(to) ? clock.seconds(to) : clock.dateTime(to);
  return `${clock.dateTime(from)} – ${end}`;
}

export function TimePicker() {
  const range = useTimeRange();
  const clock = useClock();
  const [open, setOpen] = useState(false);
  const [refresh, setRefresh] = useParam('refresh');

  useEffect(() => {
    if (!(parseLength(refresh) >= second)) return;
    const timer = setInterval(() => document.hidden || refreshAll(), parseLength(refresh));
    return () => clearInterval(timer);
  }, [refresh]);

  function choose(next: TimeRange) {
    setTimeRange(next);
    setOpen(false);
  }

  function zoomOut() {
    const [from, to] = resolveRange(range);
    const length = to - from;
    if (!(length > 0)) return;
    if (range.to === 'now') setTimeRange({ from: `now-${roundLength(2 * length)}`, to: 'now' });
    else zoomTo([from - length / 2, to + length / 2]);
  }

  const description = describeRange(range, clock);
  const trigger = (
    <Button icon={ClockIcon} aria-label={`Time range: ${description}`}>
      <span className="truncate">{description}</span>
      {clock.utc && <span className="muted small">UTC</span>}
      {refresh && <span className="muted small">every {refresh}</span>}
    </Button>
  );
  return (
    <div className="time-picker">
      <Popover label="Time range" trigger={trigger} open={open} onOpenChange={setOpen}>
        <div className="time-panel">
          <div>
            {presets.map((length) => {
              const preset = { from: `now-${length}`, to: 'now' };
              const name = describeRange(preset, clock);
              return (
                <button
                  key={length}
                  type="button"
                  className="time-preset"
                  aria-current={name === description}
                  onClick={() => choose(preset)}
                >
                  {name}
                </button>
              );
            })}
          </div>
          <div className="stack">
            <RangeForm key={String(clock.utc)} range={range} onSubmit={choose} />
            <ZoneChoice />
            <Field label="Refresh">
              <Select value={refresh} onChange={setRefresh} options={refreshOptions} />
            </Field>
          </div>
        </div>
      </Popover>
      <IconButton icon={ZoomOut} label="Zoom out" onClick={zoomOut} />
      <RefreshButton />
    </div>
  );
}

const refreshOptions = [
  { value: '', label: 'Only when asked' },
  ...['5s', '30s', '1m', '5m'].map((value) => ({ value, label: `Every ${value}` })),
];

function roundLength(millis: number): string {
  const minutes = Math.ceil(millis / minute);
  return minutes % 1440 === 0 ? `${minutes / 1440}d` : minutes % 60 === 0 ? `${minutes / 60}h` : `${minutes}m`;
}

export function RefreshButton() {
  const isFetching = useIsFetching() > 0;
  return (
    <IconButton icon={RefreshCw} label="Refresh" className={isFetching ? 'refreshing' : ''} onClick={refreshAll} />
  );
}

export function ZoneChoice() {
  const [zone, setZone] = useChoice('tz', ['local', 'utc']);
  const options = [
    { value: 'local', label: 'Local time' },
    { value: 'utc', label: 'UTC' },
  ] as const;
  return (
    <div>
      <Segmented label="Time zone" value={zone} onChange={setZone} options={options} />
    </div>
  );
}

function RangeForm({ range, onSubmit }: { range: TimeRange; onSubmit: (range: TimeRange) => void }) {
  const clock = useClock();
  const show = (text: string) => (text.startsWith('now') ? text : clock.full(parseMoment(text, 0)) || text);
  const [from, setFrom] = useState(show(range.from));
  const [to, setTo] = useState(show(range.to));
  const [error, setError] = useState<string>();

  function submit(event: FormEvent) {
    event.preventDefault();
    const read = (text: string) => (Number.isNaN(clock.parse(text)) ? text : new Date(clock.parse(text)).toISOString());
    const next = { from: read(from.trim()), to: read(to.trim()) };
    const [start, end] = resolveRange(next);
    if (Number.isNaN(start + end)) setError('Write a time as 2025-03-01 14:30 or as now-2h.');
    else if (start >= end) setError('The start must be before the end.');
    else onSubmit(next);
  }

  return (
    <form className="stack" onSubmit={submit}>
      <Field label="From">
        <Input value={from} onChange={(event) => setFrom(event.target.value)} />
      </Field>
      <Field label="To" error={error}>
        <Input value={to} onChange={(event) => setTo(event.target.value)} />
      </Field>
      <Button type="submit" variant="primary">
        Apply
      </Button>
    </form>
  );
}
