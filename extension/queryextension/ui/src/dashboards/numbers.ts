import { formatCount, formatValue } from '../lib/format';
import { ExactNumber, toText } from '../lib/json';
import { formatOf } from './model';

/** A number in its unit. A whole one with no unit keeps every digit, since it may be a count or an id. */
export function formatCell(value: unknown, unit?: string): string {
  const format = formatOf(unit) ?? 'number';
  if (value === null) return '–';
  if (value instanceof ExactNumber) return format === 'number' ? value.digits : formatValue(Number(value), format);
  if (typeof value !== 'number') return toText(value);
  if (format !== 'number' || !Number.isInteger(value)) return formatValue(value, format);
  return Number.isSafeInteger(value) ? formatCount(value) : String(value);
}
