import { LoaderCircle } from 'lucide-react';
import { useAccess } from '../../api/access';
import { useApi } from '../../api/queries';
import { Link } from '../../components/Link';
import { Loaded } from '../../components/states';
import { Card, CodeBlock, Notice } from '../../components/surfaces';
import { Tabs } from '../../components/Tabs';
import { useChoice } from '../../lib/url';
import { Addresses } from '../../telemetry/Addresses';
import { bestOf, type Listener } from '../../telemetry/listeners';
import { waysTo } from './snippets';
import './FirstRun.css';

export function FirstRun() {
  const query = useApi('/api/v1/senders', {}, { staleTime: 0, refetchInterval: 2000 });
  const best = bestOf(query.data?.listeners ?? []);
  const refusals = (query.data?.senders ?? [])
    .flatMap(({ problems }) => problems ?? [])
    .filter(({ effect }) => effect === 'refused')
    .toSorted((a, b) => Date.parse(b.last_seen) - Date.parse(a.last_seen));
  return (
    <div className="first-run stack">
      <h2>Send Tarn some telemetry</h2>
      <Loaded query={query}>{({ listeners }) => <Addresses listeners={listeners ?? []} />}</Loaded>
      {best && <Ways listener={best} />}
      {refusals[0] && (
        <Notice tone="warning">
          Something has tried to send, and was refused: {refusals[0].title}. <Link to="/senders">See what to do</Link>
        </Notice>
      )}
      <div className="row wrap">
        <p className="row muted" role="status">
          <LoaderCircle className="spinner" />
          Waiting for data. This page changes when it arrives.
        </p>
        <Link to="/senders">Why is my data not here?</Link>
      </div>
    </div>
  );
}

function Ways({ listener }: { listener: Listener }) {
  const { tenant } = useAccess();
  const ways = waysTo(listener);
  const [chosen, choose] = useChoice<string>('send', ['sdk', ...ways.map(({ value }) => value)]);
  const way = ways.find(({ value }) => value === chosen);
  return (
    <>
      {listener.needs_token && (
        <p>
          First set <code>TARN_TOKEN</code> to an ingest token. An administrator makes one in Settings, or with{' '}
          <code>tarn token create NAME --tenant {tenant}</code>.
        </p>
      )}
      <Card>
        <Tabs label="Ways to send data" value={chosen} tabs={ways} onChange={choose}>
          {way && (
            <div className="stack padded">
              <p>{way.about}</p>
              <CodeBlock text={way.snippet} label="snippet" />
            </div>
          )}
        </Tabs>
      </Card>
    </>
  );
}
