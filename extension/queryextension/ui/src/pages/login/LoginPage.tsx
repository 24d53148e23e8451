import { useEffect } from 'react';
import { usePathname } from 'wouter/use-browser-location';
import { loggedIn, type Me } from '../../api/access';
import { call } from '../../api/client';
import { Form, NewPasswordField, TextField, type FormValues } from '../../components/forms';
import { Notice } from '../../components/surfaces';
import { useParams, withParams } from '../../lib/url';
import './login.css';

/** Stands in for any page until someone logs in, so the address that they came for is kept. */
export default function LoginPage({ me }: { me: Me }) {
  const isSetUp = usePathname() === '/setup' && me.needs_setup;
  const title = isSetUp ? 'Set up Tarn' : 'Log in to Tarn';
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <main className="login">
      <div className="card stack">
        <h1 className="row">
          <img src="/icon.svg" alt="" width={26} height={26} />
          {title}
        </h1>
        {isSetUp ? <SetUp /> : <LogIn me={me} />}
      </div>
    </main>
  );
}

const credentials = (entered: FormValues) => ({ name: entered('name'), password: entered('password') });
const nameField = <TextField label="Name" name="name" autoComplete="username" required />;

function SetUp() {
  async function setUp(entered: FormValues) {
    await call('post', '/api/v1/setup', { body: { ...credentials(entered), secret: location.hash.slice(1) } });
    await loggedIn();
  }
  return (
    <Form action="Create the administrator" onSubmit={setUp}>
      <p className="muted">This account has every permission, in all tenants. It can add the others.</p>
      {nameField}
      <NewPasswordField />
    </Form>
  );
}

function LogIn({ me }: { me: Me }) {
  const failure = useParams().get('error');
  const next = location.pathname === '/login' ? null : location.pathname + location.search;
  async function logIn(entered: FormValues) {
    await call('post', '/api/v1/login', { body: credentials(entered) });
    await loggedIn();
  }
  return (
    <>
      {me.needs_setup && <Notice>There is no administrator yet. Open the set-up link in Tarn’s log.</Notice>}
      {failure && <Notice tone="danger">Single sign-on failed: {failure}</Notice>}
      {me.sso && (
        <>
          <a className="button" href={withParams('/api/v1/login/oidc', { next })}>
            Continue with {me.sso}
          </a>
          <div className="login-or muted small">or</div>
        </>
      )}
      <Form action="Log in" onSubmit={logIn}>
        {nameField}
        <TextField label="Password" name="password" type="password" autoComplete="current-password" required />
      </Form>
      <p className="muted small">
        An administrator can reset a lost password, in Settings or with <code>tarn user</code>.
      </p>
    </>
  );
}
