import { useMutation } from '@tanstack/react-query';
import { useId, useState, type FormEvent } from 'react';
import { StateBadge } from '../../alerts/badges';
import { reloadAlerts, rulePath, useAlertStatus, type Rule, type RuleEntry } from '../../alerts/model';
import { useAccess } from '../../api/access';
import { call } from '../../api/client';
import { Button } from '../../components/controls';
import { FormDialog } from '../../components/forms';
import { Link } from '../../components/Link';
import { Card, Notice } from '../../components/surfaces';
import { toast } from '../../components/toast';
import { Page } from '../../frames/Page';
import { goTo } from '../../lib/url';
import { toRule } from './draft';
import { History } from './History';
import { Preview } from './Preview';
import { RuleFields } from './RuleFields';
import { serverMeasures, ruleProblem } from './vocabulary';
import './alerts.css';

export const rulesParent = { title: 'Alerts', path: '/alerts' };

/** Why the caller cannot change a rule, if that is so. */
function useReadOnlyReason(entry?: RuleEntry): string | undefined {
  const { may } = useAccess();
  if (entry?.source === 'file') return `This rule comes from the file ${entry.file}. Change it there.`;
  if (entry?.source === 'built_in')
    return `This rule is built in. To change it, put one with the id ${entry.id} into a file.`;
  if (!may('edit')) return 'It takes the role editor to change a rule.';
  const isOfServer = entry?.spec.query.type === 'lake' && serverMeasures.includes(entry.spec.query.measure ?? '');
  return isOfServer && !may('administer_all')
    ? 'It takes an administrator of all tenants to change this rule.'
    : undefined;
}

/** Edits a stored rule, or without `entry` a new one. */
export function RuleEditor({ start, entry }: { start: Rule; entry?: RuleEntry }) {
  const formId = useId();
  const [draft, setDraft] = useState(start);
  // The version that the draft began from, so that another's change is a conflict even after a refresh.
  const [version, setVersion] = useState(entry?.version);
  const [isDeleting, setDeleting] = useState(false);
  const readOnlyReason = useReadOnlyReason(entry);
  const mayEdit = useAccess().may('edit');
  const status = useAlertStatus().data?.rules?.find(({ id }) => id === entry?.id);
  const problem = ruleProblem(status);
  const rule = toRule(readOnlyReason && entry ? entry.spec : draft);

  const save = useMutation({
    mutationFn: (spec: Rule) =>
      entry
        ? call('put', '/api/v1/alerts/rules/{id}', { params: { id: entry.id }, body: { spec, version } })
        : call('post', '/api/v1/alerts/rules', { body: { spec } }),
    async onSuccess(saved) {
      setVersion(saved.version);
      await reloadAlerts();
      toast('Saved');
      if (!entry) goTo(rulePath(saved.id));
    },
    onError: () => document.querySelector('main')?.scrollTo(0, 0),
  });

  function submit(event: FormEvent) {
    event.preventDefault();
    if (!save.isPending) save.mutate(rule);
  }

  async function remove(id: string) {
    await call('delete', '/api/v1/alerts/rules/{id}', { params: { id, version } });
    goTo('/alerts', { view: 'rules' });
    await reloadAlerts();
  }

  const actions = (
    <>
      {status && <StateBadge state={status.state} />}
      {entry && mayEdit && (
        <Link className="button" to="/alerts/new" params={{ copy: entry.id }}>
          Duplicate
        </Link>
      )}
      {entry && !readOnlyReason && (
        <Button variant="destructive" onClick={() => setDeleting(true)}>
          Delete
        </Button>
      )}
      {!readOnlyReason && (
        <Button type="submit" form={formId} variant="primary" aria-busy={save.isPending}>
          Save the rule
        </Button>
      )}
    </>
  );
  return (
    <Page title={entry?.spec.name ?? 'New rule'} parent={rulesParent} actions={actions}>
      {readOnlyReason && <Notice>{readOnlyReason}</Notice>}
      {problem && <Notice tone="warning">{problem}</Notice>}
      {save.error && <Notice tone="danger">The rule was not saved: {save.error.message}</Notice>}
      <div className="rule-page">
        <form id={formId} onSubmit={submit}>
          <RuleFields
            draft={readOnlyReason ? rule : draft}
            change={(changes) => setDraft((last) => ({ ...last, ...changes }))}
            readOnly={readOnlyReason !== undefined}
          />
        </form>
        <div className="stack">
          <Preview rule={rule} />
          {entry && (
            <Card title="History" className="capped">
              <History rule={entry.id} />
            </Card>
          )}
        </div>
      </div>
      {isDeleting && entry && (
        <FormDialog
          title={`Delete ${entry.spec.name}?`}
          action="Delete the rule"
          destructive
          onSubmit={() => remove(entry.id)}
          onClose={() => setDeleting(false)}
        >
          <p>Its alerts resolve, and its history stays.</p>
        </FormDialog>
      )}
    </Page>
  );
}
