import { lazy, Suspense, type ReactNode } from 'react';
import { Redirect, useLocation } from 'wouter';
import { useAccess, useMeQuery, type Permission } from '../api/access';
import { Empty, Failure, Loading } from '../components/states';
import { Page } from '../frames/Page';

const LoginPage = lazy(() => import('../pages/login/LoginPage'));

/** Shows its children once the caller is known, and the login page until then. */
export function Gate({ children }: { children: ReactNode }) {
  const { data: me, error, refetch } = useMeQuery();
  const [path] = useLocation();
  if (!me) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  if (!me.name) {
    return (
      <Suspense>
        <LoginPage me={me} />
      </Suspense>
    );
  }
  return path === '/login' || path === '/setup' ? <Redirect to="/" replace /> : children;
}

/** Says why a page is not shown, in place of a refusal for each of its requests. */
export function Permitted({ needs, children }: { needs?: Permission; children: ReactNode }) {
  const { may, tenant } = useAccess();
  if (may(needs)) return children;
  const lacking = needs === 'view' ? `in a tenant named ${tenant}` : 'that reaches this page';
  return (
    <Page title="No access" timePicker={false}>
      <Empty title={`You have no role ${lacking}`}>Choose another tenant or page, or ask an administrator.</Empty>
    </Page>
  );
}
