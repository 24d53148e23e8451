import type { Metric } from '../../api/types';
import { Field, Select } from '../../components/controls';
import { resolveRange, stepSeconds, useTimeRange } from '../../lib/time';
import { setParams, useParams } from '../../lib/url';
import { useLabels, useLabelValues } from './prometheus';
import { baseSeries, everyLabel, recipesFor } from './recipes';

/** Holds at least two points of a sender that exports once a minute, as SDKs do by default. */
const minWindowMinutes = 3;

/** Up to this many series are each drawn by default. */
const fewSeries = 16;

/** What the address says about how to chart a metric. */
export function useChoices() {
  const params = useParams();
  const step = stepSeconds(resolveRange(useTimeRange())) || 0;
  const [label, value] = [params.get('label') ?? '', params.get('value') ?? ''];
  const window = `${Math.max(minWindowMinutes, Math.ceil(step / 60))}m`;
  function recipesOf(metric: Metric) {
    const by = params.get('by') ?? (metric.series <= fewSeries ? everyLabel : 'job');
    const all = recipesFor(metric, { by, window, where: label && value ? [label, value] : undefined });
    return { by, all, chosen: all.find((recipe) => recipe.value === params.get('show')) ?? all[0] };
  }
  return { label, value, recipesOf };
}

/** A first option that means none, then some names, among them the chosen one even if it is not known yet. */
function optionsOf(none: string, names: string[], chosen: string) {
  const all = [...new Set([...names, chosen])].filter(Boolean);
  return [
    { value: '', label: none },
    ...all.map((name) => ({ value: name, label: name === everyLabel ? '(set of labels)' : name })),
  ];
}

export function MetricChoices({ metric }: { metric: Metric }) {
  const { label, value, recipesOf } = useChoices();
  const { by, all, chosen } = recipesOf(metric);
  const labels = useLabels(baseSeries(metric));
  const values = useLabelValues(baseSeries(metric), label);
  return (
    <div className="metric-choices">
      <Field label="Show">
        <Select value={chosen.value} options={all} onChange={(show) => setParams({ show })} />
      </Field>
      <Field label="A line for each">
        <Select
          value={by}
          options={optionsOf('(one line for all)', [everyLabel, ...labels], by)}
          onChange={(next) => setParams({ by: [next] })}
        />
      </Field>
      <Field label="Only where">
        <Select
          value={label}
          options={optionsOf('(no condition)', labels, label)}
          onChange={(next) => setParams({ label: next, value: null })}
        />
      </Field>
      {label && (
        <Field label="Equals">
          <Select
            value={value}
            options={optionsOf('(any value)', values, value)}
            onChange={(next) => setParams({ value: next })}
          />
        </Field>
      )}
    </div>
  );
}
