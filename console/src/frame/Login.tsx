import { Alert, Button, Card, CardBody, Form, FormGroup, TextInput, Title } from '@patternfly/react-core';
import { useMutation } from '@tanstack/react-query';
import { useEffect, useState } from 'react';

import { send } from '../api/client';
import { useGet } from '../api/queries';
import { ErrorAlert } from '../components/States';
import logo from './logo.svg';

interface Settings {
  oidcConfig?: { name?: string } | null;
  userLoginsDisabled?: boolean;
}

function PasswordForm({ isOnlyWay }: { isOnlyWay: boolean }) {
  const [username, setUsername] = useState('');
  const [password, setPassword] = useState('');
  const login = useMutation({
    mutationFn: () => send('POST', '/api/v1/session', { body: { username, password } }),
    // Loading the page anew leaves nothing of an earlier user's behind.
    onSuccess: () => location.reload(),
    onError: () => setPassword(''),
  });
  return (
    <Form
      onSubmit={(event) => {
        event.preventDefault();
        login.mutate();
      }}
    >
      <ErrorAlert title="You could not be logged in" error={login.error} />
      <FormGroup label="Username" fieldId="username">
        <TextInput
          id="username"
          autoComplete="username"
          autoCapitalize="none"
          autoFocus={isOnlyWay}
          value={username}
          onChange={(_, text) => setUsername(text)}
        />
      </FormGroup>
      <FormGroup label="Password" fieldId="password">
        <TextInput
          id="password"
          type="password"
          autoComplete="current-password"
          value={password}
          onChange={(_, text) => setPassword(text)}
        />
      </FormGroup>
      <Button type="submit" variant={isOnlyWay ? 'primary' : 'secondary'} isBlock isLoading={login.isPending}>
        Log in
      </Button>
    </Form>
  );
}

/** Shown at whatever address was asked for, so that a deep link survives the login. */
export function Login({ hasEnded }: { hasEnded: boolean }) {
  const { data: settings } = useGet<Settings>('/api/v1/settings');
  const provider = settings?.oidcConfig;
  const singleSignOn = `/auth/login?${new URLSearchParams({ return_url: location.pathname + location.search }).toString()}`;
  useEffect(() => {
    document.title = 'Log in · Drover';
  }, []);
  return (
    <main className="dr-login">
      <Card isLarge>
        <CardBody className="dr-stack">
          <div className="dr-row">
            <img src={logo} alt="" width={40} height={40} />
            <Title headingLevel="h1">Log in to Drover</Title>
          </div>
          {hasEnded && <Alert variant="info" isInline title="Your login has ended." component="p" />}
          {provider && (
            <Button component="a" href={singleSignOn} isBlock>
              Log in with {provider.name || 'single sign-on'}
            </Button>
          )}
          {!settings?.userLoginsDisabled && <PasswordForm isOnlyWay={!provider} />}
          {!provider && (
            <p className="dr-subtle">
              The first password of <code>admin</code> is in the hub's Secret <code>argocd-initial-admin-secret</code>.
            </p>
          )}
        </CardBody>
      </Card>
    </main>
  );
}
