import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Button } from '../../components/controls';
import { Link } from '../../components/Link';
import { Dialog } from '../../components/overlays';
import { Empty, Loaded } from '../../components/states';
import { Badge, Notice } from '../../components/surfaces';
import { toast } from '../../components/toast';
import { changesBetween } from '../../dashboards/changes';
import { dashboardPath, type Entry } from '../../dashboards/model';
import { saveDashboard, useMayChange, useVersions } from '../../dashboards/store';
import { useClock } from '../../lib/clock';
import { setParams } from '../../lib/url';

export function Saved({ entry }: { entry: Entry }) {
  return `${entry.updated_by} on ${useClock().dateTime(entry.updated ?? NaN)}`;
}

export function VersionsDialog({ entry, onClose }: { entry: Entry; onClose: () => void }) {
  return (
    <Dialog title={`Versions of ${entry.spec.title}`} onClose={onClose}>
      <Loaded query={useVersions(entry.id)}>
        {(versions) => (
          <ul className="ruled">
            {versions?.map((one, index) => {
              const before = versions[index + 1];
              const changes = before ? changesBetween(before.spec, one.spec) : one.version === 1 ? ['Created'] : [];
              const params = { version: index === 0 ? null : one.version };
              return (
                <li key={one.version}>
                  <div className="row">
                    <Link className="numeric" to={dashboardPath(entry.id)} params={params} onClick={onClose}>
                      Version {one.version}
                    </Link>
                    {index === 0 && <Badge tone="accent">current</Badge>}
                    <span className="grow muted small truncate version-author">
                      <Saved entry={one} />
                    </span>
                  </div>
                  <p className="muted small">{changes.join(' · ')}</p>
                </li>
              );
            })}
          </ul>
        )}
      </Loaded>
    </Dialog>
  );
}

interface Props {
  current: Entry;
  version: string;
  children: (old: Entry) => ReactNode;
}

/** Shows an earlier version, and offers to make it the newest. */
export function OldVersion({ current, version, children }: Props) {
  const mayChange = useMayChange(current);
  const leave = () => setParams({ version: null });
  const restore = useMutation({
    mutationFn: (old: Entry) => saveDashboard(old.spec, current),
    onError: toast,
    onSuccess: () => {
      toast(`Restored version ${version}`);
      leave();
    },
  });
  const back = <Button onClick={leave}>Show the current version</Button>;
  return (
    <Loaded query={useVersions(current.id)}>
      {(versions) => {
        const old = versions?.find((one) => String(one.version) === version);
        if (!old)
          return (
            <Empty title={`There is no version ${version}`} action={back}>
              The last 50 are kept.
            </Empty>
          );
        return (
          <>
            <Notice>
              <div className="row wrap compact notice-row">
                <span className="grow">
                  This is version {version} of {current.version}, saved by <Saved entry={old} />.
                </span>
                {back}
                {mayChange && (
                  <Button variant="primary" disabled={restore.isPending} onClick={() => restore.mutate(old)}>
                    Restore
                  </Button>
                )}
              </div>
            </Notice>
            {children(old)}
          </>
        );
      }}
    </Loaded>
  );
}
