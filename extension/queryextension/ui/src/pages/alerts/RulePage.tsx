import { rulePath, useRules } from '../../alerts/model';
import { Failure, Loading } from '../../components/states';
import { Card, Notice } from '../../components/surfaces';
import { Page } from '../../frames/Page';
import { usePathAfter } from '../../lib/url';
import { History } from './History';
import { RuleEditor, rulesParent } from './RuleEditor';

export default function RulePage() {
  const id = usePathAfter(rulePath());
  // An editor that began from a cached version could only end in a conflict.
  const { data: rules, error, refetch, isFetchedAfterMount } = useRules({ staleTime: 0 });
  const entry = rules?.find((rule) => rule.id === id);
  if (error && !rules) return <Failure error={error} retry={refetch} />;
  if (!isFetchedAfterMount) return <Loading />;
  if (entry) return <RuleEditor start={entry.spec} entry={entry} />;
  return (
    <Page title={id} parent={rulesParent} timePicker={false}>
      <Notice>No rule has this id. It may have been deleted.</Notice>
      <Card title="History">
        <History rule={id} />
      </Card>
    </Page>
  );
}
