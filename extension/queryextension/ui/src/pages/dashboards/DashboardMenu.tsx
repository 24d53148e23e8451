import { Copy, Download, Ellipsis, History, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useMay } from '../../api/access';
import { IconButton } from '../../components/controls';
import { Menu, MenuItem } from '../../components/overlays';
import type { Entry } from '../../dashboards/model';
import { exportDashboard, useMayChange } from '../../dashboards/store';
import { DeleteDialog, DuplicateDialog } from './dialogs';
import { VersionsDialog } from './Versions';

const dialogs = { versions: VersionsDialog, duplicate: DuplicateDialog, delete: DeleteDialog };

export function DashboardMenu({ entry }: { entry: Entry }) {
  const [opened, open] = useState<keyof typeof dialogs>();
  const Opened = opened && dialogs[opened];
  const [mayEdit, mayChange] = [useMay('edit'), useMayChange(entry)];
  return (
    <>
      <Menu trigger={<IconButton icon={Ellipsis} label={`Actions for the dashboard ${entry.spec.title}`} />}>
        {entry.source !== 'built_in' && (
          <MenuItem icon={History} onSelect={() => open('versions')}>
            Versions
          </MenuItem>
        )}
        <MenuItem icon={Download} onSelect={() => exportDashboard(entry)}>
          Export as JSON
        </MenuItem>
        {mayEdit && (
          <MenuItem icon={Copy} onSelect={() => open('duplicate')}>
            Duplicate
          </MenuItem>
        )}
        {mayChange && (
          <MenuItem icon={Trash2} onSelect={() => open('delete')}>
            Delete
          </MenuItem>
        )}
      </Menu>
      {Opened && <Opened entry={entry} onClose={() => open(undefined)} />}
    </>
  );
}
