import { Plus } from 'lucide-react';
import { useState } from 'react';
import { useAccess } from '../../api/access';
import { call } from '../../api/client';
import { useApi } from '../../api/queries';
import type { Schemas } from '../../api/types';
import { Button } from '../../components/controls';
import { TextField } from '../../components/forms';
import { Dialog } from '../../components/overlays';
import { Empty, Loaded } from '../../components/states';
import { Badge, CodeBlock, Notice } from '../../components/surfaces';
import { Table, type Column } from '../../components/Table';
import { ChoiceField } from './ChoiceField';
import { allTenants, Intro, tenantLabel, useChange, When, type Change } from './shared';

type Token = Schemas['Token'];
type Issued = Schemas['IssuedToken'];

const uses = [
  { value: 'ingest', label: 'Ingest: sends telemetry' },
  { value: 'viewer', label: 'Viewer: queries' },
  { value: 'editor', label: 'Editor: also changes dashboards and alerts' },
  { value: 'admin', label: 'Admin: also manages access' },
];

const lifetimes = [
  { value: '', label: 'Until it is revoked' },
  ...[7, 30, 90, 365].map((days) => ({ value: `${days}d`, label: `${days} days` })),
];

const unchosen = { value: '', label: 'Choose…' };

const reachOf = (value: string) => ({ value, label: value === allTenants ? 'All tenants' : `The tenant ${value}` });

/** With several tenants none is preset, or a token that is meant for another would open the present one. */
const create = (tenants: string[], hasSeveral: boolean, onIssued: (token: Issued) => void): Change => ({
  title: 'Create a token',
  action: 'Create the token',
  fields: (
    <>
      <TextField label="Name" name="name" hint="What it is for, such as checkout or grafana." required />
      <ChoiceField label="Role" name="role" options={uses} />
      <ChoiceField
        label="For"
        name="tenant"
        hint={hasSeveral && 'For another tenant, switch to it first.'}
        options={[...(hasSeveral ? [unchosen] : []), ...tenants.map(reachOf)]}
        required
      />
      <ChoiceField label="Lasts" name="lifetime" options={lifetimes} />
    </>
  ),
  async run(entered) {
    const body = {
      name: entered('name').trim(),
      role: entered('role') as Token['role'],
      all_tenants: entered('tenant') === allTenants,
      lifetime: entered('lifetime'),
    };
    onIssued(await call('post', '/api/v1/tokens', { body }));
  },
});

const revoke = ({ id, name }: Token): Change => ({
  title: `Revoke ${name}?`,
  action: 'Revoke',
  destructive: true,
  fields: <p>Whatever uses this token is refused from now on. This cannot be undone.</p>,
  run: () => call('delete', '/api/v1/tokens/{id}', { params: { id } }),
});

export function Tokens() {
  const { me, tenant, may } = useAccess();
  const { ask, dialog } = useChange();
  const [issued, setIssued] = useState<Issued>();
  const tokens = useApi('/api/v1/tokens', {});
  const columns: Column<Token>[] = [
    {
      title: 'Name',
      sortBy: ({ name }) => name,
      cell: ({ name, expires }) => (
        <span className="row">
          <strong className="truncate" title={name}>
            {name}
          </strong>
          {expires && Date.parse(expires) < tokens.dataUpdatedAt && <Badge tone="danger">expired</Badge>}
        </span>
      ),
    },
    { title: 'Role', width: 80, phoneWidth: 60, sortBy: ({ role }) => role, cell: ({ role }) => role },
    {
      title: 'Tenant',
      width: 130,
      phoneWidth: 84,
      sortBy: (token) => token.tenant,
      cell: (token) => tenantLabel(token.tenant),
    },
    { title: 'Created by', width: 140, desktopOnly: true, cell: (token) => token.created_by },
    { title: 'Created', width: 150, desktopOnly: true, cell: ({ created }) => <When time={created} /> },
    { title: 'Expires', width: 150, desktopOnly: true, cell: ({ expires }) => <When time={expires} /> },
    {
      title: 'Actions',
      hideTitle: true,
      width: 88,
      cell: (token) => (
        <span className="compact">
          <Button aria-label={`Revoke ${token.name}`} onClick={() => ask(revoke(token))}>
            Revoke
          </Button>
        </span>
      ),
    },
  ];
  const reach = may('administer_all') ? [tenant, allTenants] : [tenant];
  const add = (
    <Button icon={Plus} variant="primary" onClick={() => ask(create(reach, (me.tenants?.length ?? 0) > 1, setIssued))}>
      Create a token
    </Button>
  );
  return (
    <>
      <Intro actions={add}>A token lets a program send telemetry, or use the API.</Intro>
      <Loaded query={tokens}>
        {(rows) =>
          rows?.length ? (
            <Table label="Tokens" columns={columns} rows={rows} rowKey={({ id }) => id} />
          ) : (
            <Empty title="No tokens">Create one for each sender, so that each can be revoked alone.</Empty>
          )
        }
      </Loaded>
      {dialog ?? (issued && <Secret token={issued} onClose={() => setIssued(undefined)} />)}
    </>
  );
}

function Secret({ token: { name, role, secret }, onClose }: { token: Issued; onClose: () => void }) {
  const use =
    role === 'ingest'
      ? `export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer ${secret}"`
      : `curl -H "Authorization: Bearer ${secret}" ${location.origin}/api/v1/services`;
  const done = (
    <Button variant="primary" onClick={onClose}>
      Done
    </Button>
  );
  return (
    <Dialog title={`The token ${name}`} onClose={onClose} footer={done}>
      <Notice tone="warning">Copy it now. Tarn keeps only a hash, and cannot show it again.</Notice>
      <CodeBlock text={secret} label="the token" />
      <h3>{role === 'ingest' ? 'For an OpenTelemetry SDK' : 'To try it'}</h3>
      <CodeBlock text={use} label="the command" />
    </Dialog>
  );
}
