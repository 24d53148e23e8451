// Who is logged in, and what they may do. The server decides; this only keeps the UI from offering what it would refuse.
import { useQuery } from '@tanstack/react-query';
import { useParams } from '../lib/url';
import { call, onUnknownCaller } from './client';
import { queryClient } from './queries';
import type { Schemas } from './types';

export type Me = Schemas['Me'];

/** As `x-permission` in the OpenAPI document. The first three hold in the present tenant. */
export type Permission = 'view' | 'edit' | 'administer' | 'view_all' | 'administer_all';

const meKey = ['/api/v1/me'];

const reloadMe = () => queryClient.invalidateQueries({ queryKey: meKey }, { cancelRefetch: false });

onUnknownCaller(() => void reloadMe());

/** Starts afresh after a login, so that nothing is left of what another user saw. */
export async function loggedIn() {
  queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== meKey[0] });
  await queryClient.invalidateQueries({ queryKey: meKey });
}

export async function logOut() {
  await call('post', '/api/v1/logout');
  location.assign('/login');
}

export const useMeQuery = () => useQuery({ queryKey: meKey, queryFn: () => call('get', '/api/v1/me') });

/** For use inside the shell, which is shown only once the caller is known. */
export function useAccess() {
  const me = useMeQuery().data as Me;
  const tenant = useParams().get('tenant') || me.home_tenant || '';
  const role = me.tenants?.find(({ name }) => name === tenant)?.role;
  const granted: Record<Permission, boolean> = {
    view: role !== undefined,
    edit: role === 'editor' || role === 'admin',
    administer: role === 'admin',
    view_all: me.role_in_all !== undefined,
    administer_all: me.role_in_all === 'admin',
  };
  return { me, tenant, role, may: (permission?: Permission) => !permission || granted[permission] };
}

export const useMay = (permission: Permission) => useAccess().may(permission);
