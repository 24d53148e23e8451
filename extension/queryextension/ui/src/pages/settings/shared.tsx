// What the sections of Settings have in common.
import { useState, type ReactNode } from 'react';
import { queryClient } from '../../api/queries';
import { FormDialog, type FormValues } from '../../components/forms';
import { useClock } from '../../lib/clock';

export const roles = [
  { value: 'viewer', label: 'Viewer' },
  { value: 'editor', label: 'Editor' },
  { value: 'admin', label: 'Admin' },
] as const;

export const rolesHint = 'Viewers read. Editors also change dashboards and alerts. Admins also manage access.';

export const allTenants = '*';
export const tenantLabel = (tenant: string) => (tenant === allTenants ? 'All tenants' : tenant);

export function When({ time, otherwise = 'Never' }: { time?: string; otherwise?: string }) {
  const clock = useClock();
  return <span className="numeric muted">{time ? clock.full(time).slice(0, -3) : otherwise}</span>;
}

/** A sentence on what a section is for, and its buttons. */
export function Intro({ actions, children }: { actions?: ReactNode; children: ReactNode }) {
  return (
    <div className="settings-intro row wrap">
      <p className="muted">{children}</p>
      {actions}
    </div>
  );
}

export interface Change {
  title: string;
  action: string;
  destructive?: boolean;
  fields: ReactNode;
  run: (entered: FormValues) => Promise<unknown>;
}

/** Asks for a change in a dialog. After it all is reloaded, since it can touch any list and the caller's own roles. */
export function useChange() {
  const [change, ask] = useState<Change>();
  if (!change) return { ask, dialog: null };
  const { fields, run, ...rest } = change;
  async function submit(entered: FormValues) {
    await run(entered);
    await queryClient.invalidateQueries();
  }
  const dialog = (
    <FormDialog onSubmit={submit} onClose={() => ask(undefined)} {...rest}>
      {fields}
    </FormDialog>
  );
  return { ask, dialog };
}
