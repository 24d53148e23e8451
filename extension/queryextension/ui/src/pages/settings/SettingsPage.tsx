import type { ComponentType } from 'react';
import { useAccess } from '../../api/access';
import { Card, Notice } from '../../components/surfaces';
import { Tabs } from '../../components/Tabs';
import { Page } from '../../frames/Page';
import { RefreshButton, ZoneChoice } from '../../frames/TimePicker';
import { useParam } from '../../lib/url';
import { Account } from './Account';
import { AuditLog } from './AuditLog';
import { Files } from './Files';
import { Members } from './Members';
import { Tenants } from './Tenants';
import { Tokens } from './Tokens';
import { Users } from './Users';
import './settings.css';

export default function SettingsPage() {
  const { me, may } = useAccess();
  const all: { value: string; label: string; Section: ComponentType; offered: boolean }[] = [
    { value: 'account', label: 'Your account', Section: Account, offered: me.login },
    { value: 'users', label: 'Users', Section: Users, offered: may('administer_all') },
    { value: 'members', label: 'Members', Section: Members, offered: may('administer') && !may('administer_all') },
    { value: 'tokens', label: 'Tokens', Section: Tokens, offered: may('administer') },
    { value: 'tenants', label: 'Tenants', Section: Tenants, offered: true },
    { value: 'files', label: 'Files', Section: Files, offered: may('administer') },
    { value: 'audit', label: 'Audit log', Section: AuditLog, offered: may('administer') },
  ];
  const tabs = all.filter(({ offered }) => offered);
  const [view, setView] = useParam('view');
  const tab = tabs.find(({ value }) => value === view) ?? tabs[0];
  const actions = (
    <>
      <ZoneChoice />
      <RefreshButton />
    </>
  );
  return (
    <Page title="Settings" timePicker={false} actions={actions}>
      {!me.login && (
        <Notice tone="warning">
          <p className="login-off">
            <strong>Login is off,</strong> so whoever reaches this address is an administrator, and users and roles have
            no effect yet. To turn it on, start Tarn with <code>--config configs/server.yaml</code>. Its log then has a
            link that creates the first administrator.
          </p>
        </Notice>
      )}
      {tab && (
        <Card className="settings">
          <Tabs label="Settings" value={tab.value} tabs={tabs} onChange={setView}>
            <tab.Section />
          </Tabs>
        </Card>
      )}
      <p className="muted small">Tarn {me.version}</p>
    </Page>
  );
}
