import { LabelChips, Severity, StateBadge } from '../../alerts/badges';
import {
  ownLabels,
  rulePath,
  useChannels,
  useRules,
  polling,
  type Alert,
  type Labels,
  type Rule,
} from '../../alerts/model';
import { useApi } from '../../api/queries';
import { DetailPanel } from '../../components/DetailPanel';
import { Link } from '../../components/Link';
import { Loaded } from '../../components/states';
import { Notice } from '../../components/surfaces';
import { useClock } from '../../lib/clock';
import { day, intervalOf, toRange } from '../../lib/time';
import { partsOf } from '../../lib/url';
import { InvestigateButton } from '../../telemetry/InvestigateButton';
import { PreviewChart, usePreview } from './Preview';
import { SilenceButton } from './SilenceButton';

export function AlertDetail({ alert, onClose }: { alert: Alert; onClose: () => void }) {
  const clock = useClock();
  const { labels } = alert;
  const rule = useRules().data?.find(({ id }) => id === labels.rule)?.spec;
  return (
    <DetailPanel label="Alert" title={labels.alertname ?? 'Alert'} onClose={onClose}>
      <div className="alert-detail scroll stack padded">
        <div className="row wrap">
          <StateBadge state={alert.state} />
          <span className="muted">since {clock.dateTime(alert.since)}</span>
          <Severity severity={labels.severity} />
          <LabelChips labels={ownLabels(labels)} />
        </div>
        <strong>{alert.summary}</strong>
        {rule?.description && <p className="muted">{rule.description}</p>}
        <AlertActions alert={alert} />
        {alert.state === 'firing' && <Recipients alert={alert} />}
        {rule && !labels.problem && <Values alert={alert} rule={rule} />}
        <h3>Its history</h3>
        <Timeline labels={labels} />
      </div>
    </DetailPanel>
  );
}

/** What can be done about an alert. */
function AlertActions({ alert: { id, link, labels, state } }: { alert: Alert }) {
  const identity = Object.entries({ rule: labels.rule ?? '', ...ownLabels(labels) });
  return (
    <div className="row wrap" role="group" aria-label="Actions">
      <Link className="button primary" {...partsOf(link)}>
        Show the evidence
      </Link>
      <InvestigateButton
        question={`Investigate the alert ${id} of the rule ${labels.rule}. What causes it?`}
        tool="list_alerts"
        with={{ rule: labels.rule ?? '', alert: id }}
      />
      {state !== 'resolved' && (
        <SilenceButton matchers={identity.map(([label, value]) => ({ label, value }))}>Silence</SilenceButton>
      )}
      <Link className="button" to={rulePath(labels.rule)}>
        Open the rule
      </Link>
    </div>
  );
}

function Recipients({ alert }: { alert: Alert }) {
  const channels = useChannels().data;
  const names = (alert.channels ?? []).map((id) => channels?.find((one) => one.id === id)?.spec.name ?? id);
  if (alert.silenced_by?.length) {
    return (
      <Notice>
        A{' '}
        <Link to="/alerts" params={{ view: 'silences' }}>
          silence
        </Link>{' '}
        keeps this alert from being sent.
      </Notice>
    );
  }
  return <p className="muted">{names.length > 0 ? `It goes to ${names.join(', ')}.` : 'No channel takes it.'}</p>;
}

const sameLabels = (a: Labels, b: Labels = {}) => Object.keys({ ...a, ...b }).every((name) => a[name] === b[name]);

/** The alert's own series, over the time that its evidence shows. */
function Values({ alert, rule }: { alert: Alert; rule: Rule }) {
  const { from = '', to = '' } = partsOf(alert.link).params;
  const [start, end] = intervalOf({ from, to });
  const preview = usePreview(rule, toRange([Math.max(start, end - day), end]));
  const isItsOwn = ({ labels }: { labels: Labels }) => sameLabels(ownLabels(labels), ownLabels(alert.labels));
  return (
    <div>
      <Loaded query={preview}>
        {(reply) =>
          (reply.times?.length ?? 0) > 1 &&
          reply.series?.some(isItsOwn) && (
            <PreviewChart preview={{ ...reply, series: reply.series.filter(isItsOwn) }} height={150} onZoom={null} />
          )
        }
      </Loaded>
    </div>
  );
}

function Timeline({ labels }: { labels: Labels }) {
  const clock = useClock();
  const history = useApi('/api/v1/alerts/history', { rule: labels.rule, limit: 500 }, polling);
  return (
    <Loaded query={history}>
      {(all) => {
        const events = (all ?? []).filter((event) => sameLabels(labels, event.labels)).slice(0, 20);
        if (events.length === 0) return <p className="muted">It is not among the rule’s latest changes.</p>;
        return (
          <ol className="timeline stack">
            {events.map(({ id, time, state, summary }) => (
              <li key={id}>
                <span className="muted numeric">{clock.dateTime(time)}</span>
                <StateBadge state={state} />
                {summary}
              </li>
            ))}
          </ol>
        );
      }}
    </Loaded>
  );
}
