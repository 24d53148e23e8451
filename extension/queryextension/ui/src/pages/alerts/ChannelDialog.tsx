import { useState } from 'react';
import { reloadAlerts, type ChannelEntry } from '../../alerts/model';
import { useMay } from '../../api/access';
import { call } from '../../api/client';
import type { Schemas } from '../../api/types';
import { Button, Checkbox, Field, Select } from '../../components/controls';
import { FormDialog, TextField, type FormValues } from '../../components/forms';
import { CodeBlock } from '../../components/surfaces';
import { withoutBlanks } from './draft';
import { filledIn, PairsField, toPairs, toRecord } from './PairsField';
import { optionsOf } from './vocabulary';

type Channel = Schemas['Channel'];
type Email = Schemas['Email'];

export const channelTypes: Record<Channel['type'], string> = {
  webhook: 'Webhook',
  slack: 'Slack',
  pagerduty: 'PagerDuty',
  email: 'E-mail',
  alertmanager: 'Alertmanager',
};

const audiences = optionsOf({
  named: 'The alerts of rules that name it',
  match: 'Those, and alerts whose labels match',
  all: 'All alerts of this tenant',
});

const urlHints = {
  webhook: 'Tarn posts signed JSON here.',
  slack: 'That of an incoming webhook.',
  pagerduty: 'Only for another region than the default.',
  alertmanager: 'As in http://alertmanager:9093.',
};

const secretInput = { type: 'password', autoComplete: 'new-password' };

const newSecret = () => `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(32))))}`;

/** The server gives asterisks for each secret, and keeps the secret if they come back. */
export function ChannelDialog({ entry, onClose }: { entry?: ChannelEntry; onClose: () => void }) {
  const [stored] = useState(entry);
  const start = stored?.spec;
  const [type, setType] = useState(start?.type ?? 'webhook');
  const [secret, setSecret] = useState(start ? undefined : newSecret());
  const [headers, setHeaders] = useState(toPairs(start?.headers));
  const [audience, setAudience] = useState(start?.all_alerts ? 'all' : start?.match?.length ? 'match' : 'named');
  const [matchers, setMatchers] = useState(start?.match ?? [{ label: '', value: '' }]);
  const [serverAlerts, setServerAlerts] = useState(start?.server_alerts ?? false);
  const mayWatchServer = useMay('administer_all');
  const hasHeaders = type === 'webhook' || type === 'alertmanager';

  async function save(entered: FormValues) {
    const spec = withoutBlanks<Channel>({
      name: entered('name'),
      type,
      url: entered('url').trim(),
      routing_key: entered('routing_key').trim(),
      secret: type === 'webhook' ? (secret ?? entered('secret').trim()) : undefined,
      headers: hasHeaders ? toRecord(headers) : undefined,
      email: type === 'email' ? emailFrom(entered) : undefined,
      all_alerts: audience === 'all',
      match: audience === 'match' ? filledIn(matchers) : undefined,
      server_alerts: serverAlerts,
    });
    if (!stored) await call('post', '/api/v1/alerts/channels', { body: { spec } });
    else await call('put', '/api/v1/alerts/channels/{id}', { params: { id: stored.id }, body: { ...stored, spec } });
    await reloadAlerts();
  }

  return (
    <FormDialog
      title={start ? `Edit ${start.name}` : 'New channel'}
      action="Save the channel"
      onSubmit={save}
      onClose={onClose}
    >
      <div className="form-row">
        <TextField label="Name" name="name" defaultValue={start?.name} required maxLength={200} />
        <Field label="Type">
          <Select value={type} options={optionsOf(channelTypes)} onChange={setType} disabled={start !== undefined} />
        </Field>
      </div>
      {type === 'pagerduty' && (
        <TextField label="Routing key" name="routing_key" defaultValue={start?.routing_key} required {...secretInput} />
      )}
      {type === 'email' ? (
        <EmailFields start={start?.email} />
      ) : (
        <TextField
          label="URL"
          name="url"
          hint={urlHints[type]}
          defaultValue={start?.url}
          required={type !== 'pagerduty'}
        />
      )}
      {type === 'webhook' &&
        (secret ? (
          <div className="field">
            <span className="form-caption">Signing secret</span>
            <CodeBlock text={secret} label="the secret" />
            <p className="muted small">Give it to the receiver now: it is not shown again.</p>
          </div>
        ) : (
          <div className="field">
            <TextField label="Signing secret" name="secret" defaultValue={start?.secret} required {...secretInput} />
            <div className="compact">
              <Button onClick={() => setSecret(newSecret())}>Make a new secret</Button>
            </div>
          </div>
        ))}
      {hasHeaders && <PairsField legend="Headers" kind="header" pairs={headers} onChange={setHeaders} />}
      <Field label="It takes">
        <Select value={audience} options={audiences} onChange={setAudience} />
      </Field>
      {audience === 'match' && (
        <PairsField legend="All of these" kind="matcher" pairs={matchers} onChange={setMatchers} />
      )}
      {mayWatchServer && (
        <Checkbox
          label="Also alerts about the whole server, such as a full disk"
          checked={serverAlerts}
          onChange={setServerAlerts}
        />
      )}
      {start && (
        <p className="muted small">Hidden secrets are kept, unless the address changes: then give them again.</p>
      )}
    </FormDialog>
  );
}

function emailFrom(entered: FormValues): Email {
  // A comma in quotes is part of a name.
  const to = entered('to').match(/(?:"[^"]*"|[^,])+/g) ?? [];
  return {
    server: entered('server').trim(),
    tls: entered('tls') as Email['tls'],
    username: entered('username'),
    password: entered('password'),
    from: entered('from').trim(),
    to: to.map((address) => address.trim()).filter(Boolean),
  };
}

const encryptions = optionsOf({ starttls: 'STARTTLS', implicit: 'TLS from the start', none: 'None' });

function EmailFields({ start }: { start?: Email }) {
  const [tls, setTls] = useState(start?.tls ?? 'starttls');
  return (
    <>
      <div className="form-row">
        <TextField
          label="SMTP server"
          name="server"
          placeholder="smtp.example.com:587"
          defaultValue={start?.server}
          required
        />
        <Field label="Encryption">
          <Select name="tls" value={tls} options={encryptions} onChange={setTls} />
        </Field>
      </div>
      <div className="form-row">
        <TextField label="User name" name="username" defaultValue={start?.username} />
        <TextField label="Password" name="password" defaultValue={start?.password} {...secretInput} />
      </div>
      <TextField label="From" name="from" defaultValue={start?.from} required />
      <TextField
        label="To"
        name="to"
        hint="Part addresses with commas."
        defaultValue={start?.to?.join(', ')}
        required
      />
    </>
  );
}
