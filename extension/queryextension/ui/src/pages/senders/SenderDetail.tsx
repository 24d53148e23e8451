import { DetailPanel } from '../../components/DetailPanel';
import { Badge } from '../../components/surfaces';
import { formatAgo, plural } from '../../lib/format';
import { nameOf, problemsOf, tones, type Problem, type Sender } from './model';

export function SenderDetail({ sender, now, onClose }: { sender: Sender; now: number; onClose: () => void }) {
  const { spans, logs, points } = sender.stored;
  const problems = problemsOf(sender);
  return (
    <DetailPanel label="Sender" title={nameOf(sender)} onClose={onClose}>
      {/* oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- it scrolls, and has no control to take the focus */}
      <div className="sender scroll" tabIndex={0}>
        <div className="sender-part">
          <p>
            Stored {plural(spans, 'span')}, {plural(logs, 'log')} and {plural(points, 'point')}
            {sender.tenant && ` in the tenant ${sender.tenant}`}.
            {sender.repeats > 0 && ` ${plural(sender.repeats, 'repeated request')} added nothing.`}
          </p>
          <p className="muted small">
            Last heard {formatAgo(sender.last_heard, now)} over {sender.protocol}
            {originOf(sender)}
          </p>
          {problems.length === 0 && <p>Nothing was refused or repaired.</p>}
        </div>
        {problems.map((problem) => (
          <Explanation key={problem.kind} problem={problem} now={now} />
        ))}
      </div>
    </DetailPanel>
  );
}

const originOf = ({ address, user_agent }: Sender | Problem) =>
  (address && `, from ${address}`) + (user_agent && ` (${user_agent})`);

function Explanation({ problem, now }: { problem: Problem; now: number }) {
  return (
    <section className="sender-part" aria-label={problem.title}>
      <div className="row">
        <h3 className="grow">{problem.title}</h3>
        <Badge tone={tones[problem.effect]}>{problem.effect}</Badge>
      </div>
      <p className="muted small">
        {problem.records > 0 && `${plural(problem.records, 'record')} in `}
        {plural(problem.requests, 'request')}, last {formatAgo(problem.last_seen, now)}
        {originOf(problem)}
      </p>
      {problem.detail && <p className="sender-reason mono">{problem.detail}</p>}
      <p>{problem.advice.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</p>
    </section>
  );
}
