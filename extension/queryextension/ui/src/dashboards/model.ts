import type { Schemas } from '../api/types';
import type { Unit } from '../lib/format';

export type Dashboard = Schemas['Dashboard'];
export type Entry = Schemas['EntryDashboard'];
export type Panel = Schemas['Panel'];
export type PanelType = Panel['type'];
export type PanelUnit = NonNullable<Panel['unit']>;
export type PanelResult = Schemas['PanelResult'];
export type Variable = Schemas['Variable'];

export const maxTitleLength = 200;

export const dashboardPath = (id: string) => `/dashboards/${encodeURIComponent(id)}`;

export const panelTypes = [
  { value: 'timeseries', label: 'Time series' },
  { value: 'bars', label: 'Bars' },
  { value: 'value', label: 'Value' },
  { value: 'table', label: 'Table' },
  { value: 'heatmap', label: 'Heatmap' },
  { value: 'logs', label: 'Logs' },
  { value: 'traces', label: 'Traces' },
  { value: 'text', label: 'Text' },
] as const;

/** These types take an aggregate, PromQL or SQL. */
export const computesValues = (type: PanelType) => ['timeseries', 'bars', 'value', 'table'].includes(type);

export const nameOf = (panel: Panel) =>
  panel.title || panelTypes.find(({ value }) => value === panel.type)?.label || '';

export const units: readonly { value: PanelUnit; label: string; format: Unit }[] = [
  { value: 'number', label: 'Number', format: 'number' },
  { value: 'percent', label: 'Percent, 0 to 100', format: 'percent' },
  { value: 'ratio', label: 'Ratio, 0 to 1', format: 'ratio' },
  { value: 'per_second', label: 'Per second', format: 'per_second' },
  { value: 'bytes', label: 'Bytes', format: 'bytes' },
  { value: 'bytes_per_second', label: 'Bytes a second', format: 'bytes_per_second' },
  { value: 'nanoseconds', label: 'Nanoseconds', format: 'ns' },
  { value: 'milliseconds', label: 'Milliseconds', format: 'ms' },
  { value: 'seconds', label: 'Seconds', format: 's' },
];

export const formatOf = (unit?: string) => units.find(({ value }) => value === unit)?.format;

export const signals = [
  { value: 'spans', label: 'Spans' },
  { value: 'logs', label: 'Logs' },
] as const;

/** The API also takes "traces", and nothing, for spans. */
export const signalOf = (signal?: string) => (signal === 'logs' ? 'logs' : 'spans');

/** Leaves out what is empty, as the server does, so that equal things compare as equal. */
export function omitEmpty<T extends object>(fields: T): T {
  const isEmpty = (value: unknown) => !value || (typeof value === 'object' && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as T;
}
