import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { toast } from '../../components/toast';
import type { Draft } from '../../dashboards/draft';
import { dashboardPath, type Entry } from '../../dashboards/model';
import { hasStatus, readDashboard, saveDashboard } from '../../dashboards/store';
import { goTo } from '../../lib/url';
import { ConflictDialog } from './ConflictDialog';
import { titleOfCopy } from './dialogs';

/** Saves a draft. If someone else saved first, `conflict` is the dialog that asks what to do. */
export function useSaving(draft: Draft, onSaved: () => void) {
  const { base, spec } = draft;
  const [clash, setClash] = useState<{ theirs?: Entry }>();

  async function save(over: number | 'copy') {
    try {
      const saved = await (over === 'copy'
        ? saveDashboard({ ...spec, title: titleOfCopy(spec) })
        : saveDashboard(spec, { id: base.id, version: over }));
      onSaved();
      toast(over === 'copy' ? 'Saved as a copy' : `Saved as version ${saved.version}`);
      if (over === 'copy') goTo(dashboardPath(saved.id));
    } catch (error) {
      setClash(undefined);
      if (!hasStatus(error, 409)) throw error;
      const theirs = await readDashboard(base.id).catch((cause: unknown) => {
        if (!hasStatus(cause, 404)) throw cause;
        return undefined;
      });
      setClash({ theirs });
    }
  }

  const { mutate, isPending, error } = useMutation({ mutationFn: save });
  const conflict = clash && (
    <ConflictDialog
      draft={draft}
      theirs={clash.theirs}
      isSaving={isPending}
      onReplace={() => mutate(clash.theirs?.version ?? 0)}
      onCopy={() => mutate('copy')}
      onClose={() => setClash(undefined)}
    />
  );
  return { save: () => mutate(base.version), isPending, error, conflict };
}
