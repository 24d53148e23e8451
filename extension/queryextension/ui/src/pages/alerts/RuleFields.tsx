import { useState, type ChangeEvent } from 'react';
import { useChannels, type Rule } from '../../alerts/model';
import { Checkbox, Field, Select, TextArea } from '../../components/controls';
import { TextField } from '../../components/forms';
import { Card } from '../../components/surfaces';
import { toggled } from '../../lib/hooks';
import { takes } from './draft';
import { PairsField, toPairs, toRecord } from './PairsField';
import { QueryFields } from './QueryFields';
import { operators, optionsOf } from './vocabulary';

interface Props {
  draft: Rule;
  change: (changes: Partial<Rule>) => void;
  readOnly?: boolean;
}

const severities = optionsOf({ info: 'Info', warning: 'Warning', critical: 'Critical' });
const noDataOptions = optionsOf({
  resolve: 'Resolve the alerts',
  keep: 'Keep the alerts',
  alert: 'Keep them, and alert',
});
const onErrorOptions = optionsOf({ alert: 'Alert if it lasts', keep: 'Do not alert' });

function thresholdExample({ type, measure = '' }: Rule['query']): string {
  if (measure === 'error_rate') return '5%';
  if (measure.endsWith('_full_in')) return '7d';
  if (measure === 'silence' || measure.endsWith('_delay')) return '10m';
  return measure.includes('(duration)') || (type === 'service' && measure.startsWith('p')) ? '500ms' : '10';
}

export function RuleFields({ draft, change, readOnly }: Props) {
  const { query, op = 'above' } = draft;
  const [labels, setLabels] = useState(toPairs(draft.labels));
  // Another source has another unit.
  const changeQuery = (more: Partial<Rule['query']>) =>
    change({ query: { ...query, ...more }, ...(more.type && { threshold: '' }) });
  const text = (field: 'name' | 'description' | 'threshold' | 'window' | 'for' | 'every' | 'repeat') => ({
    value: draft[field] ?? '',
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) => change({ [field]: event.target.value }),
  });
  return (
    <fieldset className="stack" disabled={readOnly}>
      <Card title="What to watch">
        <div className="stack">
          <QueryFields query={query} change={changeQuery} readOnly={readOnly} />
        </div>
      </Card>
      <Card title="When to fire">
        <div className="stack">
          <div className="form-row">
            <Field label="Condition">
              <Select value={op} options={optionsOf(operators)} onChange={(next) => change({ op: next })} />
            </Field>
            {op !== 'exists' && (
              <TextField label="Threshold" placeholder={`As in ${thresholdExample(query)}`} {...text('threshold')} />
            )}
          </div>
          <div className="form-row">
            {takes(query, 'window') && (
              <TextField label="Window" placeholder={query.measure === 'silence' ? '24h' : '5m'} {...text('window')} />
            )}
            <TextField label="Must hold for" placeholder="0s" {...text('for')} />
            <TextField label="Check every" placeholder="30s" {...text('every')} />
          </div>
          <div className="form-row">
            <Field label="With no data">
              <Select
                value={draft.no_data ?? 'resolve'}
                options={noDataOptions}
                onChange={(no_data) => change({ no_data })}
              />
            </Field>
            <Field label="If the query fails">
              <Select
                value={draft.on_error ?? 'alert'}
                options={onErrorOptions}
                onChange={(on_error) => change({ on_error })}
              />
            </Field>
          </div>
        </div>
      </Card>
      <Card title="What to say, and to whom">
        <div className="stack">
          <TextField label="Name" required maxLength={200} {...text('name')} />
          <Field label="Description">
            <TextArea rows={2} maxLength={2000} placeholder="Goes into every notice" {...text('description')} />
          </Field>
          <div className="form-row">
            <Field label="Severity">
              <Select
                value={draft.severity ?? 'warning'}
                options={severities}
                onChange={(severity) => change({ severity })}
              />
            </Field>
            <TextField label="Remind every" placeholder="Never" {...text('repeat')} />
          </div>
          <ChannelChoice draft={draft} change={change} />
          <PairsField
            legend="Labels, for silences and channels to match"
            kind="label"
            pairs={labels}
            onChange={(next) => {
              setLabels(next);
              change({ labels: toRecord(next) });
            }}
          />
          <Checkbox label="Enabled" checked={!draft.disabled} onChange={(on) => change({ disabled: !on })} />
        </div>
      </Card>
    </fieldset>
  );
}

function ChannelChoice({ draft, change }: Props) {
  const chosen = draft.channels ?? [];
  const channels = useChannels().data ?? [];
  const ids = [...new Set([...channels.map(({ id }) => id), ...chosen])];
  return (
    <fieldset className="pairs stack">
      <legend className="form-caption">Channels</legend>
      {ids.map((id) => (
        <Checkbox
          key={id}
          label={channels.find((channel) => channel.id === id)?.spec.name ?? `${id} (missing)`}
          checked={chosen.includes(id)}
          onChange={() => change({ channels: [...toggled(chosen, id)] })}
        />
      ))}
      {ids.length === 0 && <p className="muted small">There are none yet. An administrator adds them under Alerts.</p>}
    </fieldset>
  );
}
