import { Badge } from '../../components/surfaces';
import type { Entry } from '../../dashboards/model';

/** Says why a dashboard is read-only, if it is. */
export function SourceBadge({ entry: { source, file } }: { entry: Entry }) {
  if (source === 'api') return null;
  if (source === 'built_in') return <Badge title="Read-only. A duplicate can be changed.">built in</Badge>;
  return <Badge title={`Read-only. It comes from ${file}.`}>from a file</Badge>;
}
