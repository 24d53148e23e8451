import { Copy, Ellipsis, Pencil, Plus, Trash2, Undo2, Variable } from 'lucide-react';
import { useState } from 'react';
import { Button, IconButton } from '../../components/controls';
import { FormDialog } from '../../components/forms';
import { Menu, MenuItem } from '../../components/overlays';
import { Empty } from '../../components/states';
import { Card, Notice } from '../../components/surfaces';
import type { Draft, Editing } from '../../dashboards/draft';
import { withAdded, without } from '../../dashboards/layout';
import { nameOf, type Panel } from '../../dashboards/model';
import { NamesDialog } from './dialogs';
import { PanelEditor } from './PanelEditor';
import { PanelGrid } from './PanelGrid';
import { useSaving } from './useSaving';
import { VariableBar } from './VariableBar';
import { VariablesDialog } from './VariablesDialog';

const maxPanels = 100;

export function DashboardEditor({ draft, editing }: { draft: Draft; editing: Editing }) {
  const { change, undo, end, hasEdits } = editing;
  const [panels, variables] = [draft.spec.panels ?? [], draft.spec.variables ?? []];
  // A number is that of a panel, or one past the last for a new one.
  const [opened, open] = useState<'names' | 'variables' | 'discard' | number>();
  const close = () => open(undefined);
  const saving = useSaving(draft, end);
  const isFull = panels.length >= maxPanels;

  function add(panel: Panel) {
    change({ panels: withAdded(panels, panel) });
    requestAnimationFrame(() => document.querySelector('.panel-cell:last-child')?.scrollIntoView({ block: 'nearest' }));
  }

  const actionsOf = (panel: Panel, index: number) => (
    <span className="panel-actions">
      <IconButton icon={Pencil} label={`Edit ${nameOf(panel)}`} onClick={() => open(index)} />
      <Menu trigger={<IconButton icon={Ellipsis} label={`Actions for ${nameOf(panel)}`} />}>
        <MenuItem icon={Copy} disabled={isFull} onSelect={() => add(panel)}>
          Duplicate
        </MenuItem>
        <MenuItem icon={Trash2} onSelect={() => change({ panels: without(panels, index) })}>
          Remove
        </MenuItem>
      </Menu>
    </span>
  );

  return (
    <>
      <div className="edit-bar stack">
        <div className="row wrap">
          <Button icon={Plus} disabled={isFull} onClick={() => open(panels.length)}>
            Add a panel
          </Button>
          <Button icon={Variable} onClick={() => open('variables')}>
            Variables
          </Button>
          <Button icon={Pencil} onClick={() => open('names')}>
            Rename
          </Button>
          <IconButton icon={Undo2} label="Undo" disabled={!undo} onClick={undo} />
          <span className="grow muted small truncate desktop-only">
            {panels.length > 0 && 'Drag a title to move a panel, and its corner to resize it.'}
          </span>
          <Button onClick={hasEdits ? () => open('discard') : end}>{hasEdits ? 'Discard' : 'Cancel'}</Button>
          <Button variant="primary" disabled={!hasEdits || saving.isPending} onClick={saving.save}>
            Save
          </Button>
        </div>
        {saving.error && <Notice tone="danger">Not saved. {saving.error.message}</Notice>}
      </div>
      {variables.length > 0 && (
        <div className="row wrap variable-bar">
          <VariableBar variables={variables} />
        </div>
      )}
      {panels.length === 0 && (
        <Card>
          <Empty title="No panels yet">Add one here, or from the menu of any chart on another page.</Empty>
        </Card>
      )}
      <PanelGrid
        panels={panels}
        variables={variables}
        editing={{ actionsOf, onArrange: (arranged) => change({ panels: arranged }) }}
      />
      {typeof opened === 'number' && (
        <PanelEditor
          panel={panels[opened]}
          variables={variables}
          onApply={(panel) => (opened < panels.length ? change({ panels: panels.with(opened, panel) }) : add(panel))}
          onClose={close}
        />
      )}
      {opened === 'variables' && (
        <VariablesDialog variables={variables} onChange={(next) => change({ variables: next })} onClose={close} />
      )}
      {opened === 'names' && (
        <NamesDialog title="Rename" action="Apply" names={draft.spec} onSubmit={change} onClose={close} />
      )}
      {opened === 'discard' && (
        <FormDialog title="Discard your changes?" action="Discard" destructive onSubmit={end} onClose={close}>
          <p>The dashboard goes back to its saved version.</p>
        </FormDialog>
      )}
      {saving.conflict}
    </>
  );
}
