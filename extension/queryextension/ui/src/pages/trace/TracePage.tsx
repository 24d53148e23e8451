import { ApiError } from '../../api/client';
import { useApi } from '../../api/queries';
import type { Trace } from '../../api/types';
import { CopyButton } from '../../components/CopyButton';
import { Empty, Loaded } from '../../components/states';
import { Badge } from '../../components/surfaces';
import { Page } from '../../frames/Page';
import { RefreshButton, ZoneChoice } from '../../frames/TimePicker';
import { useClock } from '../../lib/clock';
import { formatDuration, plural } from '../../lib/format';
import { usePathAfter } from '../../lib/url';
import { EndpointName } from '../../telemetry/EndpointName';
import { InvestigateButton } from '../../telemetry/InvestigateButton';
import { TraceView } from './TraceView';
import './trace.css';

export function TracePage() {
  const trace = useApi('/api/v1/traces/{trace_id}', { trace_id: usePathAfter('/traces/') });
  const actions = (
    <>
      {trace.data && (
        <InvestigateButton
          question={`Investigate the trace ${trace.data.trace_id}. Where did its time go, what failed, and is that usual?`}
          tool="get_trace"
          with={{ trace_id: trace.data.trace_id }}
        />
      )}
      <ZoneChoice />
      <RefreshButton />
    </>
  );
  return (
    <Page
      title={trace.data?.root_name || 'Trace'}
      parent={{ title: 'Traces', path: '/traces' }}
      actions={actions}
      timePicker={false}
      fill
    >
      {trace.error instanceof ApiError && trace.error.status === 404 ? (
        <Empty title="This trace is not in the lake">
          It may not have been sampled, or retention may have removed it. If it has only just run, refresh.
        </Empty>
      ) : (
        <Loaded query={trace}>
          {(reply) => (
            <>
              <Summary trace={reply} />
              {/* Spans are known by their places, which change when late ones arrive. */}
              <TraceView key={reply.span_count} trace={reply} />
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}

function Summary({ trace }: { trace: Trace }) {
  const clock = useClock();
  return (
    <div className="trace-summary row wrap compact">
      <EndpointName endpoint={{ name: trace.root_service, kind: 'service' }} />
      <strong>{formatDuration(trace.duration_ns)}</strong>
      <span className="muted">{clock.full(trace.start)}</span>
      <span className="muted">
        {plural(trace.span_count, 'span')} in {plural(Object.keys(trace.services).length, 'service')}
      </span>
      {trace.error_count > 0 && <Badge tone="danger">{plural(trace.error_count, 'error')}</Badge>}
      {trace.incomplete && <Badge tone="warning">incomplete: some spans are missing</Badge>}
      <span className="trace-id row">
        <code className="muted truncate">{trace.trace_id}</code>
        <CopyButton text={trace.trace_id} label="Copy trace id" />
      </span>
    </div>
  );
}
