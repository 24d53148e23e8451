import { useState } from 'react';
import { Button, Checkbox, Field, Select, TextArea } from '../../components/controls';
import { TextField } from '../../components/forms';
import { Notice } from '../../components/surfaces';
import { isSame } from '../../dashboards/changes';
import { omitEmpty, signalOf, type Variable } from '../../dashboards/model';
import { useVariableStates } from '../../dashboards/view';
import { CodeEditor } from '../../editor/CodeEditor';
import { plural } from '../../lib/format';
import { useDebounced } from '../../lib/hooks';
import { useKeys } from '../../telemetry/useSuggestions';
import { EditorDialog } from './EditorDialog';
import { ListPicker } from './ListPicker';

const sources = [
  { value: 'spans', label: 'A key of spans' },
  { value: 'logs', label: 'A key of logs' },
  { value: 'label', label: 'A PromQL label' },
  { value: 'sql', label: 'SQL' },
  { value: 'values', label: 'A list' },
] as const;

interface Form {
  name: string;
  source: (typeof sources)[number]['value'];
  key: string;
  label: string;
  filter: string;
  sql: string;
  lines: string;
  multiple: boolean;
  usual: string[];
}

function formOf({ name, key = '', label = '', filter = '', sql = '', multiple = false, ...rest }: Variable): Form {
  const source = rest.values?.length ? 'values' : sql ? 'sql' : label ? 'label' : signalOf(rest.signal);
  return {
    name,
    source,
    key,
    label,
    filter,
    sql,
    multiple,
    lines: rest.values?.join('\n') ?? '',
    usual: rest.default ?? [],
  };
}

function variableFrom({ name, source, key, label, filter, sql, lines, multiple, usual }: Form): Variable {
  const values = [...new Set(lines.split('\n').map((line) => line.trim()))].filter(Boolean);
  const origins = {
    spans: { key: key.trim(), filter },
    logs: { key: key.trim(), filter, signal: 'logs' as const },
    label: { label: label.trim(), filter },
    sql: { sql: sql.trim() },
    values: { values },
  };
  const allowed = source === 'values' ? usual.filter((value) => values.includes(value)) : usual;
  return { ...omitEmpty({ ...origins[source], multiple, default: multiple ? allowed : allowed.slice(0, 1) }), name };
}

function nameErrorOf(name: string, taken: string[]) {
  if (taken.includes(name)) return 'Another variable has this name.';
  return /^([A-Za-z]\w*)?$/.test(name) ? undefined : 'A letter, and then letters, digits or _.';
}

interface Props {
  /** Absent for a new one. */
  variable?: Variable;
  /** The variables that it can use. */
  earlier: Variable[];
  takenNames: string[];
  onApply: (variable: Variable) => void;
  onClose: () => void;
}

export function VariableEditor({ variable, earlier, takenNames, onApply, onClose }: Props) {
  const [first] = useState(() => formOf(variable ?? { name: '' }));
  const [form, setForm] = useState(first);
  const set = (fields: Partial<Form>) => setForm((present) => ({ ...present, ...fields }));
  const made = variableFrom(form);
  const nameError = nameErrorOf(form.name, takenNames);
  const isWhole = Boolean(form.name && !nameError && (made.key ?? made.label ?? made.sql ?? made.values));

  const tried = JSON.parse(useDebounced(JSON.stringify(isWhole ? [...earlier, made] : []), 350)) as Variable[];
  const { data, error } = useVariableStates(tried);
  const options = tried.length > 0 && !error ? data?.at(-1)?.options : undefined;

  const action = (
    <Button variant="primary" disabled={!isWhole} onClick={() => onApply(made)}>
      {variable ? 'Apply' : 'Add the variable'}
    </Button>
  );
  const title = variable ? `Edit $${variable.name}` : 'Add a variable';
  return (
    <EditorDialog title={title} isEdited={!isSame(form, first)} action={action} onClose={onClose}>
      <TextField
        label="Name"
        placeholder="service"
        hint={nameError ? <span className="danger">{nameError}</span> : `Queries write $${form.name || 'name'}.`}
        aria-invalid={nameError !== undefined}
        value={form.name}
        onChange={(event) => set({ name: event.target.value.trim() })}
      />
      <Field label="Values come from">
        <Select value={form.source} options={sources} onChange={(source) => set({ source })} />
      </Field>
      <Origin form={form} set={set} />
      {error && <Notice tone="danger">{error.message}</Notice>}
      {options && (
        <p className="muted small truncate" role="status">
          {options.length > 0
            ? `${plural(options.length, 'value')}: ${options.slice(0, 20).join(', ')}`
            : 'No values in the time range.'}
        </p>
      )}
      <Checkbox
        label="Several can be chosen, or all"
        checked={form.multiple}
        onChange={(multiple) => set({ multiple })}
      />
      <Field label="Starts as">
        <ListPicker
          label="Starts as"
          none={form.multiple ? 'All' : 'The first value'}
          options={options ?? []}
          chosen={made.default ?? []}
          onChange={(usual) => set({ usual: form.multiple ? usual : usual.slice(-1) })}
        />
      </Field>
    </EditorDialog>
  );
}

function Origin({ form, set }: { form: Form; set: (fields: Partial<Form>) => void }) {
  const { source } = form;
  const keys = useKeys(signalOf(source), source === 'spans' || source === 'logs');
  const bound = (field: 'key' | 'label' | 'filter' | 'lines') => ({
    value: form[field],
    onChange: (event: { target: { value: string } }) => set({ [field]: event.target.value }),
  });
  if (source === 'values') {
    return (
      <Field label="Values, one on each line">
        <TextArea rows={4} {...bound('lines')} />
      </Field>
    );
  }
  if (source === 'sql') {
    const example = 'SELECT DISTINCT name FROM metrics';
    return (
      <CodeEditor
        language="sql"
        label="SQL query"
        placeholder={example}
        value={form.sql}
        onChange={(sql) => set({ sql })}
      />
    );
  }
  if (source === 'label') {
    return (
      <>
        <TextField label="Label" placeholder="job" {...bound('label')} />
        <TextField label="Of the series (optional)" placeholder="jvm_memory_used_bytes" {...bound('filter')} />
      </>
    );
  }
  return (
    <>
      <TextField label="Key" placeholder="http.route" list="variable-keys" {...bound('key')} />
      <datalist id="variable-keys">
        {keys.map(({ spelled }) => (
          <option key={spelled}>{spelled}</option>
        ))}
      </datalist>
      <TextField label="Filter (optional)" placeholder="service=checkout" {...bound('filter')} />
    </>
  );
}
