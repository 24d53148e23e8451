import { useMemo } from 'react';
import type { ErrorGroup, Schemas } from '../../api/types';
import type { Chart } from '../../charts/chart';
import { timesOf } from '../../charts/series';
import { TimeSeries } from '../../charts/TimeSeries';
import { DetailPanel } from '../../components/DetailPanel';
import { Link } from '../../components/Link';
import { ChartMenu } from '../../frames/ChartMenu';
import { useClock } from '../../lib/clock';
import { allOf, term } from '../../lib/filter';
import { plural } from '../../lib/format';
import { intervalOf } from '../../lib/time';
import { tracePath } from '../../lib/url';
import { EndpointName } from '../../telemetry/EndpointName';
import { errorType } from '../../telemetry/ErrorTable';
import { InvestigateButton } from '../../telemetry/InvestigateButton';
import { StackTrace } from '../../telemetry/StackTrace';

interface Props {
  group: ErrorGroup;
  list: Schemas['ErrorList'];
  /** How the list was made. */
  query: { filter: string; by: string };
  onClose: () => void;
}

export function ErrorDetail({ group, list, query, onClose }: Props) {
  const clock = useClock();
  const trend = useMemo(() => {
    const series = [{ label: 'occurrences', values: group.trend ?? [], color: 'var(--series-error)' }];
    return { times: timesOf(list), interval: intervalOf(list), series };
  }, [group, list]);
  // No filter picks exactly one group, so the menu is about all the errors of its service.
  const filter = allOf(term('service', group.service), group.source === 'logs' ? 'level>=error' : 'status=error');
  const chart: Chart = {
    title: `Errors of ${group.service}`,
    display: 'bars',
    query: { kind: 'aggregate', signal: group.source, filter, measures: ['count'] },
  };
  return (
    <DetailPanel
      label="Error"
      title={errorType(group) || 'Error'}
      actions={<ChartMenu chart={chart} />}
      onClose={onClose}
    >
      <div className="error-detail scroll stack padded">
        <p className="error-message">{group.message}</p>
        <div className="row wrap">
          <EndpointName endpoint={{ name: group.service, kind: 'service' }} />
          <span className="muted">
            {plural(group.count, 'time')} in {group.source}, from {clock.dateTime(group.first_seen)} to{' '}
            {clock.dateTime(group.last_seen)}
          </span>
        </div>
        <div>
          <TimeSeries label="occurrences" data={trend} display="bars" height={110} />
        </div>
        <div className="row">
          <InvestigateButton
            question={`Investigate the error group ${group.id}. When did it begin, and what causes it?`}
            tool="error_groups"
            with={{ ...query, group: group.id, source: group.source, from: list.from, to: list.to }}
          />
        </div>
        <h3>Sample traces</h3>
        {group.sample_traces?.length ? (
          <ul aria-label="Sample traces">
            {group.sample_traces.map((id, index) => (
              <li key={index}>
                <Link className="mono" to={tracePath(id)}>
                  {id}
                </Link>
              </li>
            ))}
          </ul>
        ) : (
          <p className="muted">These records carry no trace id.</p>
        )}
        <h3>Latest stack trace</h3>
        {group.stack_trace ? <StackTrace text={group.stack_trace} /> : <p className="muted">None was recorded.</p>}
      </div>
    </DetailPanel>
  );
}
