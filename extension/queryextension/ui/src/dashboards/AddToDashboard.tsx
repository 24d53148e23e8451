import { useState } from 'react';
import type { Chart } from '../charts/chart';
import { Checkbox, Field, Select } from '../components/controls';
import { FormDialog, TextField, type FormValues } from '../components/forms';
import { Loaded } from '../components/states';
import { toast } from '../components/toast';
import { goTo } from '../lib/url';
import { panelOf, defaultPanelType } from './charts';
import { useDrafts } from './draft';
import { withAdded } from './layout';
import { computesValues, dashboardPath, maxTitleLength, panelTypes, type Dashboard, type Panel } from './model';
import { PanelPreview } from './PanelPreview';
import { isWritable, readDashboard, saveDashboard, useDashboards } from './store';

const including = (spec: Dashboard, panel: Panel) => ({ ...spec, panels: withAdded(spec.panels ?? [], panel) });

async function addTo(id: string, panel: Panel) {
  const entry = await readDashboard(id);
  return saveDashboard(including(entry.spec, panel), entry);
}

const typeOptions = panelTypes.filter(({ value }) => computesValues(value));

export default function AddToDashboard({ chart, onClose }: { chart: Chart; onClose: () => void }) {
  const dashboards = useDashboards();
  const drafts = useDrafts();
  const [title, setTitle] = useState(chart.title);
  const [type, setType] = useState(defaultPanelType(chart));
  const [chosen, setChosen] = useState<string>();
  const [opens, setOpens] = useState(true);
  const latestFirst = (dashboards.data ?? [])
    .filter(isWritable)
    .sort((a, b) => Date.parse(b.updated ?? '') - Date.parse(a.updated ?? ''));
  const options = [
    ...latestFirst.map((entry) => ({ value: entry.id, label: entry.spec.title })),
    { value: '', label: 'A new dashboard' },
  ];
  const id = chosen ?? latestFirst[0]?.id ?? '';
  const panel = panelOf({ ...chart, title: title.trim() }, type);

  async function add(entered: FormValues) {
    // Saving behind one's own unsaved edits would only make a conflict with them.
    const draft = location.pathname === dashboardPath(id) ? undefined : drafts.get(id);
    if (draft) drafts.set(id, { ...draft, spec: including(draft.spec, panel) });
    const entry =
      draft?.base ?? (await (id ? addTo(id, panel) : saveDashboard({ title: entered('dashboard'), panels: [panel] })));
    toast(`Added to ${draft ? 'your unsaved changes of ' : ''}${entry.spec.title}`);
    if (opens) goTo(dashboardPath(entry.id));
  }

  if (dashboards.isPending) return null;
  return (
    <FormDialog title="Add to a dashboard" action="Add" onSubmit={add} onClose={onClose}>
      <div className="columns field-pair">
        <TextField label="Panel title" value={title} onChange={(event) => setTitle(event.target.value)} />
        {computesValues(type) && (
          <Field label="Show as">
            <Select value={type} options={typeOptions} onChange={setType} />
          </Field>
        )}
      </div>
      <PanelPreview panel={panel} variables={[]} />
      {chart.query.kind === 'sql' && (
        <p className="muted small">
          To follow the dashboard’s time range, SQL needs <code>time &gt;= $__from AND time &lt; $__to</code>.
        </p>
      )}
      <Loaded query={dashboards}>
        {() => (
          <div className="columns field-pair">
            <Field label="Dashboard">
              <Select value={id} options={options} onChange={setChosen} />
            </Field>
            {!id && <TextField label="Its title" name="dashboard" required maxLength={maxTitleLength} />}
          </div>
        )}
      </Loaded>
      <Checkbox label="Open the dashboard afterwards" checked={opens} onChange={setOpens} />
    </FormDialog>
  );
}
