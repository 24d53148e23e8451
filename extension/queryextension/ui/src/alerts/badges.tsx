import type { Schemas } from '../api/types';
import { Badge, type Tone } from '../components/surfaces';
import type { Labels } from './model';
import './badges.css';

type State = Schemas['RuleStatus']['state'] | Schemas['Event']['state'];

const states: Record<State, [string, Tone]> = {
  firing: ['Firing', 'danger'],
  pending: ['Pending', 'warning'],
  resolved: ['Resolved', 'success'],
  error: ['Error', 'danger'],
  no_data: ['No data', 'warning'],
  ok: ['OK', 'success'],
  waiting: ['Waiting', 'neutral'],
  disabled: ['Disabled', 'neutral'],
};

export function StateBadge({ state }: { state: State }) {
  const [label, tone] = states[state];
  return <Badge tone={tone}>{label}</Badge>;
}

export function Severity({ severity = 'warning' }: { severity?: string }) {
  return <span className={severity === 'critical' ? 'danger' : 'muted'}>{severity}</span>;
}

export function Chips({ texts }: { texts: string[] }) {
  return texts.map((text, index) => (
    <code key={index} className="chip" title={text}>
      {text}
    </code>
  ));
}

export function LabelChips({ labels }: { labels: Labels }) {
  return <Chips texts={Object.entries(labels).map(([name, value]) => `${name}=${value}`)} />;
}

export const formatMatcher = ({ label, op = '=', value }: Schemas['Matcher']) => label + op + value;
