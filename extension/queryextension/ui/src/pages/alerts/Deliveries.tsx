import { LabelChips } from '../../alerts/badges';
import { ownLabels, useChannels, polling } from '../../alerts/model';
import { useApi } from '../../api/queries';
import { DetailPanel } from '../../components/DetailPanel';
import { Empty, Loaded } from '../../components/states';
import { Badge } from '../../components/surfaces';
import { useClock } from '../../lib/clock';
import { plural } from '../../lib/format';

const tones = { sent: 'success', waiting: 'warning', failed: 'danger' } as const;

/** A channel's latest notices, and why any did not arrive. */
export function Deliveries({ channel: id, onClose }: { channel: string; onClose: () => void }) {
  const clock = useClock();
  const name = useChannels().data?.find((channel) => channel.id === id)?.spec.name ?? id;
  const deliveries = useApi('/api/v1/alerts/channels/{id}/deliveries', { id }, { ...polling, keepPrevious: false });
  return (
    <DetailPanel label="Notices" title={`Notices for ${name}`} onClose={onClose}>
      <Loaded query={deliveries}>
        {(all) =>
          all?.length ? (
            <ol className="alert-detail timeline scroll stack padded">
              {all.map(({ id: key, created, status, notice, failure, attempts, next_attempt }) => (
                <li key={key}>
                  <span className="muted numeric">{clock.dateTime(created)}</span>
                  <Badge tone={tones[status]}>{status}</Badge>
                  <div>
                    {notice.labels.alertname} ({notice.status})
                    <p className="row wrap chips">
                      <LabelChips labels={ownLabels(notice.labels)} />
                    </p>
                    <p className="muted">{notice.summary}</p>
                    {failure && (
                      <p className="danger">
                        After {plural(attempts, 'attempt')}: {failure}
                      </p>
                    )}
                    {status === 'waiting' && next_attempt && (
                      <p>The next attempt is at {clock.seconds(next_attempt)}.</p>
                    )}
                  </div>
                </li>
              ))}
            </ol>
          ) : (
            <Empty title="No notices yet">Those of its alerts appear here. Tests do not.</Empty>
          )
        }
      </Loaded>
    </DetailPanel>
  );
}
