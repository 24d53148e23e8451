import { Severity, StateBadge } from '../../alerts/badges';
import { rulePath, useRules, useAlertStatus, type RuleEntry } from '../../alerts/model';
import { Link } from '../../components/Link';
import { Empty, Loaded } from '../../components/states';
import { Badge } from '../../components/surfaces';
import { Table, type Column } from '../../components/Table';
import { describeRule, ruleProblem } from './vocabulary';

const sourceOrder = ['api', 'file', 'built_in'];

export function Rules() {
  const statuses = useAlertStatus().data?.rules;
  const statusOf = (rule: RuleEntry) => statuses?.find(({ id }) => id === rule.id);
  const stateOf = (rule: RuleEntry) => statusOf(rule)?.state ?? 'waiting';
  const columns: Column<RuleEntry>[] = [
    { title: 'State', width: 88, sortBy: stateOf, cell: (rule) => <StateBadge state={stateOf(rule)} /> },
    {
      title: 'Rule',
      sortBy: ({ spec }) => spec.name,
      cell: (rule) => {
        const problem = ruleProblem(statusOf(rule));
        return (
          <Link className="row-target two-lines" to={rulePath(rule.id)}>
            <span className="truncate">{rule.spec.name}</span>
            <span className={`truncate small ${problem ? 'danger' : 'muted'}`}>
              {problem ?? describeRule(rule.spec)}
            </span>
          </Link>
        );
      },
    },
    { title: 'Severity', width: 84, desktopOnly: true, cell: ({ spec }) => <Severity severity={spec.severity} /> },
    {
      title: 'Source',
      width: 90,
      desktopOnly: true,
      cell: ({ source, file }) => source !== 'api' && <Badge title={file}>{file ? 'file' : 'built in'}</Badge>,
    },
  ];
  return (
    <Loaded query={useRules()}>
      {(rules) =>
        rules?.length ? (
          <Table
            label="Rules"
            columns={columns}
            rows={rules.toSorted((a, b) => sourceOrder.indexOf(a.source) - sourceOrder.indexOf(b.source))}
            rowKey={({ id }) => id}
            sortParam="sort"
          />
        ) : (
          <Empty title="No rules">An editor can add one here, or from the menu of any chart.</Empty>
        )
      }
    </Loaded>
  );
}
