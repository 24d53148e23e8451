import { Copy, Pencil } from 'lucide-react';
import { useState } from 'react';
import { useMay } from '../../api/access';
import { Button } from '../../components/controls';
import { Link } from '../../components/Link';
import { Empty, Loaded } from '../../components/states';
import { Card } from '../../components/surfaces';
import { useEditing } from '../../dashboards/draft';
import { inReadingOrder } from '../../dashboards/layout';
import type { Dashboard, Entry } from '../../dashboards/model';
import { hasStatus, isWritable, useDashboard } from '../../dashboards/store';
import { Page } from '../../frames/Page';
import { useParam, usePathAfter } from '../../lib/url';
import { DashboardEditor } from './DashboardEditor';
import { DashboardMenu } from './DashboardMenu';
import { DuplicateDialog } from './dialogs';
import { PanelGrid } from './PanelGrid';
import { SourceBadge } from './SourceBadge';
import { VariableBar } from './VariableBar';
import { OldVersion } from './Versions';
import './dashboards.css';

const parent = { title: 'Dashboards', path: '/dashboards' };

export default function DashboardPage() {
  const id = usePathAfter('/dashboards/');
  const query = useDashboard(id);
  const editing = useEditing(id);
  const [version] = useParam('version');
  const mayEdit = useMay('edit');
  const { draft } = editing;
  if (draft && mayEdit && !version) {
    return (
      <Page title={draft.spec.title} parent={parent}>
        <DashboardEditor draft={draft} editing={editing} />
      </Page>
    );
  }
  if (hasStatus(query.error, 404)) {
    return (
      <Page title="Not found" parent={parent} timePicker={false}>
        <Empty title={`There is no dashboard “${id}”`}>
          It may have been deleted, or be another tenant’s. See <Link to="/dashboards">all dashboards</Link>.
        </Empty>
      </Page>
    );
  }
  const entry = query.data;
  const actions = entry && (
    <>
      <SourceBadge entry={entry} />
      {mayEdit && !version && <EditButton entry={entry} onEdit={() => editing.begin(entry)} />}
      <DashboardMenu entry={entry} />
    </>
  );
  return (
    <Page title={entry?.spec.title ?? id} parent={parent} actions={actions}>
      <Loaded query={query}>
        {(current) =>
          version ? (
            <OldVersion current={current} version={version}>
              {(old) => <Panels spec={old.spec} />}
            </OldVersion>
          ) : (
            <Panels spec={current.spec} />
          )
        }
      </Loaded>
    </Page>
  );
}

function EditButton({ entry, onEdit }: { entry: Entry; onEdit: () => void }) {
  const [isCopying, setCopying] = useState(false);
  if (isWritable(entry)) {
    return (
      <Button icon={Pencil} onClick={onEdit}>
        Edit
      </Button>
    );
  }
  return (
    <>
      <Button className="desktop-only" icon={Copy} onClick={() => setCopying(true)}>
        Duplicate
      </Button>
      {isCopying && <DuplicateDialog entry={entry} onClose={() => setCopying(false)} />}
    </>
  );
}

function Panels({ spec }: { spec: Dashboard }) {
  const [panels, variables] = [inReadingOrder(spec.panels ?? []), spec.variables ?? []];
  return (
    <>
      {(variables.length > 0 || spec.description) && (
        <div className="row wrap variable-bar">
          <VariableBar variables={variables} />
          {spec.description && <p className="muted dashboard-description">{spec.description}</p>}
        </div>
      )}
      {panels.length === 0 && (
        <Card>
          <Empty title="No panels yet">An editor can add them here, or from the menu of any chart.</Empty>
        </Card>
      )}
      <PanelGrid panels={panels} variables={variables} />
    </>
  );
}
