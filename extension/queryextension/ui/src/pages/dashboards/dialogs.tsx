// The short dialogs that act on a whole dashboard.
import { useState } from 'react';
import { send } from '../../api/client';
import { Field, Select, TextArea } from '../../components/controls';
import { FormDialog, TextField, type FormValues } from '../../components/forms';
import { toast } from '../../components/toast';
import { draftOf, useDrafts } from '../../dashboards/draft';
import { dashboardPath, maxTitleLength, type Dashboard, type Entry } from '../../dashboards/model';
import { deleteDashboard, reloadDashboards, saveDashboard } from '../../dashboards/store';
import { plural } from '../../lib/format';
import { goTo, withParams } from '../../lib/url';

interface Closable {
  onClose: () => void;
}

export const titleOfCopy = ({ title }: Dashboard) => `${title.slice(0, maxTitleLength - 10)} (copy)`;

type Names = Pick<Dashboard, 'title' | 'description'>;

interface NamesProps extends Closable {
  title: string;
  action: string;
  names?: Names;
  onSubmit: (names: Names) => unknown;
}

export function NamesDialog({ names, onSubmit, ...rest }: NamesProps) {
  const submit = (entered: FormValues) =>
    onSubmit({ title: entered('title').trim(), description: entered('description').trim() });
  return (
    <FormDialog onSubmit={submit} {...rest}>
      <TextField
        label="Title"
        name="title"
        defaultValue={names?.title}
        required
        pattern=".*\S.*"
        maxLength={maxTitleLength}
      />
      <TextField label="Description (optional)" name="description" defaultValue={names?.description} />
    </FormDialog>
  );
}

export function CreateDialog({ onClose }: Closable) {
  const drafts = useDrafts();
  async function create(names: Names) {
    const entry = await saveDashboard(names);
    drafts.set(entry.id, draftOf(entry));
    goTo(dashboardPath(entry.id));
  }
  return <NamesDialog title="New dashboard" action="Create" onSubmit={create} onClose={onClose} />;
}

export function DuplicateDialog({ entry: { spec }, onClose }: Closable & { entry: Entry }) {
  return (
    <NamesDialog
      title={`Duplicate ${spec.title}`}
      action="Duplicate"
      names={{ ...spec, title: titleOfCopy(spec) }}
      onSubmit={async (names) => goTo(dashboardPath((await saveDashboard({ ...spec, ...names })).id))}
      onClose={onClose}
    />
  );
}

export function DeleteDialog({ entry, onClose }: Closable & { entry: Entry }) {
  const drafts = useDrafts();
  function leave() {
    drafts.set(entry.id);
    if (location.pathname !== '/dashboards') goTo('/dashboards');
  }
  return (
    <FormDialog
      title={`Delete ${entry.spec.title}?`}
      action="Delete"
      destructive
      onSubmit={() => deleteDashboard(entry, leave)}
      onClose={onClose}
    >
      <p>It goes for everyone, with all its versions. This cannot be undone.</p>
    </FormDialog>
  );
}

const ifTakenOptions = [
  { value: 'keep_both', label: 'Keep both' },
  { value: 'replace', label: 'Replace it, as a new version' },
];

export function ImportDialog({ onClose }: Closable) {
  const [file, setFile] = useState<File>();
  const [ifTaken, setIfTaken] = useState('keep_both');
  async function importAll(entered: FormValues) {
    // The file goes as its bytes, for the server to tell their encoding.
    const request = { method: 'POST', body: file ?? entered('text'), headers: { 'Content-Type': 'text/plain' } };
    const response = await send(withParams('/api/v1/dashboards/import', { if_taken: ifTaken }), request);
    const [first, ...others] = (await response.json()) as Entry[];
    await reloadDashboards();
    toast(`Imported ${plural(others.length + 1, 'dashboard')}`);
    if (first && others.length === 0) goTo(dashboardPath(first.id));
  }
  return (
    <FormDialog title="Import dashboards" action="Import" onSubmit={importAll} onClose={onClose}>
      <Field label="A JSON or YAML file">
        <input
          className="file-input"
          type="file"
          accept=".json,.yaml,.yml"
          onChange={(event) => setFile(event.target.files?.[0])}
        />
      </Field>
      {!file && (
        <Field label="Or its text">
          <TextArea className="mono" name="text" rows={8} required />
        </Field>
      )}
      <Field label="If a dashboard has the same id">
        <Select value={ifTaken} options={ifTakenOptions} onChange={setIfTaken} />
      </Field>
    </FormDialog>
  );
}
