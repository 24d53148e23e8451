import { Ellipsis, KeyRound, LogOut, Plus, Shield, Trash2 } from 'lucide-react';
import { useAccess } from '../../api/access';
import { call } from '../../api/client';
import { useApi } from '../../api/queries';
import type { Schemas } from '../../api/types';
import { Button, IconButton } from '../../components/controls';
import { NewPasswordField, TextField, type FormValues } from '../../components/forms';
import { Menu, MenuItem } from '../../components/overlays';
import { Empty, Loaded } from '../../components/states';
import { Badge } from '../../components/surfaces';
import { Table, type Column } from '../../components/Table';
import { toast } from '../../components/toast';
import { ChoiceField } from './ChoiceField';
import { allTenants, Intro, roles, rolesHint, tenantLabel, useChange, When, type Change } from './shared';

type User = Schemas['User'];

const roleOptions = [{ value: '', label: 'No role' }, ...roles];
const fieldOf = (tenant: string) => `role in ${tenant}`;
const roleIn = (held: User['roles'], tenant: string) => (Object.hasOwn(held, tenant) && held[tenant]) || '';

function RoleFields({ tenants, held }: { tenants: string[]; held: User['roles'] }) {
  return (
    <fieldset className="role-fields">
      <legend>Roles</legend>
      {tenants.map((tenant) => (
        <ChoiceField
          key={tenant}
          label={tenantLabel(tenant)}
          name={fieldOf(tenant)}
          options={roleOptions}
          initial={roleIn(held, tenant)}
        />
      ))}
      <p className="muted small">{rolesHint} The higher of two roles counts.</p>
    </fieldset>
  );
}

/** Only those that differ, so that what another administrator changed meanwhile stays. */
function changedRoles(entered: FormValues, tenants: string[], held: User['roles']) {
  const changed = tenants.filter((tenant) => entered(fieldOf(tenant)) !== roleIn(held, tenant));
  return Object.fromEntries(changed.map((tenant) => [tenant, entered(fieldOf(tenant))]));
}

const patch = (name: string, body: Schemas['UserChange']) =>
  call('patch', '/api/v1/users/{name}', { params: { name }, body });

const addUser = (tenants: string[], preset: User['roles']): Change => ({
  title: 'Add a user',
  action: 'Add the user',
  fields: (
    <>
      <TextField label="Name" name="name" required />
      <NewPasswordField />
      <RoleFields tenants={tenants} held={preset} />
    </>
  ),
  run: (entered) =>
    call('post', '/api/v1/users', {
      body: { name: entered('name').trim(), password: entered('password'), roles: changedRoles(entered, tenants, {}) },
    }),
});

const setRoles = (user: User, tenants: string[]): Change => ({
  title: `Roles of ${user.name}`,
  action: 'Save the roles',
  fields: <RoleFields tenants={tenants} held={user.roles} />,
  run: (entered) => patch(user.name, { roles: changedRoles(entered, tenants, user.roles) }),
});

const setPassword = ({ name }: User): Change => ({
  title: `Set the password of ${name}`,
  action: 'Set the password',
  fields: (
    <>
      <NewPasswordField label="New password" />
      <p className="muted">Their logins end.</p>
    </>
  ),
  run: (entered) => patch(name, { password: entered('password') }).then(() => toast('The password is set')),
});

const logOut = ({ name }: User): Change => ({
  title: `Log ${name} out everywhere?`,
  action: 'End their logins',
  fields: <p>They can log in again.</p>,
  run: () => patch(name, { log_out: true }).then(() => toast('Their logins have ended')),
});

const remove = ({ name, sso }: User): Change => ({
  title: `Remove ${name}?`,
  action: 'Remove',
  destructive: true,
  fields: (
    <p>
      Their logins end. Their tokens and dashboards stay.
      {sso && ' They can log in again for as long as the identity provider gives them a role.'}
    </p>
  ),
  run: () => call('delete', '/api/v1/users/{name}', { params: { name } }),
});

export function Users() {
  const { me, tenant } = useAccess();
  const { ask, dialog } = useChange();
  const tenants = [allTenants, ...(me.tenants ?? []).map(({ name }) => name)];
  // With several tenants, a role that was preset and overlooked would open the wrong one.
  const preset: User['roles'] = me.tenants?.length === 1 ? { [tenant]: 'viewer' } : {};
  const menuOf = (user: User) => (
    <Menu trigger={<IconButton icon={Ellipsis} label={`Actions for ${user.name}`} />}>
      <MenuItem icon={Shield} disabled={user.sso} onSelect={() => ask(setRoles(user, tenants))}>
        Change roles
      </MenuItem>
      <MenuItem icon={KeyRound} disabled={user.sso} onSelect={() => ask(setPassword(user))}>
        Set password
      </MenuItem>
      <MenuItem icon={LogOut} onSelect={() => ask(logOut(user))}>
        Log out everywhere
      </MenuItem>
      <MenuItem icon={Trash2} onSelect={() => ask(remove(user))}>
        Remove
      </MenuItem>
    </Menu>
  );
  const columns: Column<User>[] = [
    {
      title: 'Name',
      width: 280,
      phoneWidth: 130,
      sortBy: ({ name }) => name,
      cell: ({ name, sso }) => (
        <span className="row">
          <strong className="truncate" title={name}>
            {name}
          </strong>
          {me.login && name === me.name && <Badge tone="accent">you</Badge>}
          {sso && <Badge title="The identity provider keeps the password and decides the roles">SSO</Badge>}
        </span>
      ),
    },
    { title: 'Roles', cell: (user) => <Roles held={user.roles} /> },
    {
      title: 'Last login',
      width: 150,
      desktopOnly: true,
      sortBy: (user) => user.last_login ?? '',
      cell: (user) => <When time={user.last_login} />,
    },
    { title: 'Added', width: 150, desktopOnly: true, cell: ({ created }) => <When time={created} /> },
    { title: 'Actions', hideTitle: true, width: 52, cell: menuOf },
  ];
  const add = (
    <Button icon={Plus} variant="primary" onClick={() => ask(addUser(tenants, preset))}>
      Add a user
    </Button>
  );
  return (
    <>
      <Intro actions={add}>A user has a role in some tenants, or in all.</Intro>
      <Loaded query={useApi('/api/v1/users', {})}>
        {(users) =>
          users?.length ? (
            <Table label="Users" columns={columns} rows={users} rowKey={({ name }) => name} />
          ) : (
            <Empty title="No users">Those that you add now can log in once login is on.</Empty>
          )
        }
      </Loaded>
      {dialog}
    </>
  );
}

function Roles({ held }: { held: User['roles'] }) {
  const all = Object.entries(held);
  if (all.length === 0) return <span className="muted">None</span>;
  return (
    <span className="row wrap wrapping-cell">
      {all.map(([tenant, role]) => (
        <Badge key={tenant} tone={role === 'admin' ? 'warning' : 'neutral'}>
          {role} in {tenant === allTenants ? 'all tenants' : tenant}
        </Badge>
      ))}
    </span>
  );
}
