import { useMutation } from '@tanstack/react-query';
import { Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { formatMatcher } from '../../alerts/badges';
import { reloadAlerts, useChannels, useRules, polling, type ChannelEntry } from '../../alerts/model';
import { useAccess, useMay } from '../../api/access';
import { call } from '../../api/client';
import { useApi } from '../../api/queries';
import type { Schemas } from '../../api/types';
import { Button, IconButton } from '../../components/controls';
import { FormDialog } from '../../components/forms';
import { Link } from '../../components/Link';
import { Empty, Loaded } from '../../components/states';
import { Badge, Notice } from '../../components/surfaces';
import { Table, type Column } from '../../components/Table';
import { toast } from '../../components/toast';
import { formatAgo, formatCount, plural } from '../../lib/format';
import { setParams } from '../../lib/url';
import { ChannelDialog, channelTypes } from './ChannelDialog';

export function NewChannelButton() {
  const [isOpen, setOpen] = useState(false);
  if (!useMay('administer')) return null;
  return (
    <>
      <Button icon={Plus} onClick={() => setOpen(true)}>
        New channel
      </Button>
      {isOpen && <ChannelDialog onClose={() => setOpen(false)} />}
    </>
  );
}

/** Channels that lack the same key have the same problem, and share a notice. */
export function ChannelProblems() {
  const channels = useChannels().data ?? [];
  const problems = new Set(channels.flatMap(({ problem }) => problem ?? []));
  const namesWith = (text: string) => channels.filter(({ problem }) => problem === text).map(({ spec }) => spec.name);
  return [...problems].map((problem) => (
    <Notice key={problem} tone="danger">
      Nothing can be sent to <strong>{namesWith(problem).join(', ')}</strong>. For each, {problem}.
    </Notice>
  ));
}

/** All see names and types. Administrators also see addresses and deliveries, and have the actions. */
export function Channels({ selected }: { selected: string }) {
  const isAdmin = useMay('administer');
  const rules = useRules().data ?? [];
  const health = useApi('/api/v1/alerts/deliveries', {}, { ...polling, enabled: isAdmin }).data;
  const name: Column<ChannelEntry> = {
    title: 'Channel',
    cell: ({ id, spec }) => (
      <span className="two-lines">
        {isAdmin ? (
          <Link className="row-target truncate" to="/alerts" params={{ view: 'channels', channel: id }}>
            {spec.name}
          </Link>
        ) : (
          <span className="truncate">{spec.name}</span>
        )}
        <span className="truncate muted small">
          {[channelTypes[spec.type], spec.url, spec.email?.to?.join(', ')].filter(Boolean).join(' · ')}
        </span>
      </span>
    ),
  };
  const takes: Column<ChannelEntry> = {
    title: 'Takes',
    desktopOnly: true,
    cell: ({ id, spec }) => {
      const named = plural(rules.filter((rule) => rule.spec.channels?.includes(id)).length, 'rule');
      const parts = [spec.all_alerts ? 'All alerts' : named, spec.match?.map(formatMatcher).join(' ')];
      return [...parts, spec.server_alerts && 'the server’s alerts'].filter(Boolean).join(', and ');
    },
  };
  const delivery: Column<ChannelEntry> = {
    title: 'Last notice',
    width: 170,
    desktopOnly: true,
    cell: ({ id, problem }) =>
      problem ? (
        <Badge tone="danger">Cannot send</Badge>
      ) : (
        <LastNotice health={health?.find(({ channel }) => channel === id)} />
      ),
  };
  const actions: Column<ChannelEntry> = {
    title: 'Actions',
    hideTitle: true,
    width: 140,
    cell: (entry) => <ChannelActions entry={entry} />,
  };
  const columns = !isAdmin ? [name] : selected ? [name, delivery, actions] : [name, takes, delivery, actions];
  return (
    <Loaded query={useChannels()}>
      {(rows) =>
        rows?.length ? (
          <Table
            label="Channels"
            columns={columns}
            rows={rows}
            rowKey={({ id }) => id}
            isSelected={({ id }) => id === selected}
          />
        ) : (
          <Empty title="No channels">
            Alerts show only here until an administrator adds a webhook, Slack, PagerDuty, e-mail or Alertmanager.
          </Empty>
        )
      }
    </Loaded>
  );
}

function LastNotice({ health }: { health?: Schemas['Health'] }) {
  if (!health?.last_attempt) return <span className="muted">None yet</span>;
  if (!health.failure) return `Sent ${formatAgo(health.last_attempt)}`;
  return (
    <Badge tone="danger" title={health.failure}>
      Failed{health.waiting > 0 && `, ${formatCount(health.waiting)} waiting`}
    </Badge>
  );
}

function ChannelActions({ entry }: { entry: ChannelEntry }) {
  const { id, version, spec, file } = entry;
  const [dialog, setDialog] = useState<'edit' | 'delete'>();
  const close = () => setDialog(undefined);
  const mayChange = useAccess().may(spec.server_alerts ? 'administer_all' : 'administer');
  const test = useMutation({
    mutationFn: () => call('post', '/api/v1/alerts/channels/{id}/test', { params: { id } }),
    onSuccess: ({ delivered, failure }) =>
      toast(delivered ? `${spec.name} took the test notice` : new Error(`The test failed: ${failure}`)),
    onError: toast,
  });

  async function remove() {
    await call('delete', '/api/v1/alerts/channels/{id}', { params: { id, version } });
    setParams({ channel: null }, { replace: true });
    void reloadAlerts();
  }

  return (
    <span className="row row-actions compact">
      <Button
        aria-label={`Test ${spec.name}`}
        aria-busy={test.isPending}
        onClick={() => test.isPending || test.mutate()}
      >
        {test.isPending ? 'Wait…' : 'Test'}
      </Button>
      {file && <Badge title={`Change it in ${file}`}>in a file</Badge>}
      {!file && mayChange && (
        <>
          <IconButton icon={Pencil} label={`Edit ${spec.name}`} onClick={() => setDialog('edit')} />
          <IconButton icon={Trash2} label={`Delete ${spec.name}`} onClick={() => setDialog('delete')} />
        </>
      )}
      {dialog === 'edit' && <ChannelDialog entry={entry} onClose={close} />}
      {dialog === 'delete' && (
        <FormDialog
          title={`Delete ${spec.name}?`}
          action="Delete the channel"
          destructive
          onSubmit={remove}
          onClose={close}
        >
          <p>It gets no more notices, even from the rules that name it.</p>
        </FormDialog>
      )}
    </span>
  );
}
