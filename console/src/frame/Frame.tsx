import {
  Badge,
  Banner,
  Button,
  Masthead,
  MastheadContent,
  MastheadMain,
  Nav,
  NavItem,
  NavList,
  Page,
  SkipToContent,
} from '@patternfly/react-core';
import AdjustIcon from '@patternfly/react-icons/dist/esm/icons/adjust-icon';
import { useEffect } from 'react';
import { Link, Outlet, useLocation } from 'react-router';

import { isConnected, loginHasEnded, send, statusOf } from '../api/client';
import { queryClient, useGet } from '../api/queries';
import { Failed, Loading } from '../components/States';
import { paths } from '../paths';
import { useStore } from '../store';
import { Login } from './Login';
import logo from './logo.svg';
import { chooseTheme, isDark } from './theme';

interface User {
  loggedIn?: boolean;
  username?: string;
  groups?: string[];
}

/** Each with the first parts of the paths that belong to it. */
const sections = [
  { title: 'Fleet', to: paths.fleet(), owns: ['', 'applications'] },
  { title: 'ApplicationSets', to: paths.sets, owns: ['applicationsets', 'create'] },
  { title: 'Placements', to: paths.placements, owns: ['placements'] },
  { title: 'Clusters', to: paths.clusters, owns: ['clusters'] },
  { title: 'Sites', to: paths.sites, owns: ['sites'] },
  { title: 'Approvals', to: paths.approvals, owns: ['approvals'] },
];

async function logOut() {
  await send('DELETE', '/api/v1/session');
  sessionStorage.clear();
  location.assign('/');
}

function TopBar({ user }: { user: User }) {
  const section = useLocation().pathname.split('/')[1] ?? '';
  const dark = useStore(isDark);
  const waiting = useGet<{ total: number }>('/api/drover/v1/approvals', { limit: 1 }, { live: 15_000 }).data?.total;
  return (
    <Masthead display={{ default: 'inline' }}>
      <MastheadMain>
        <Link to={paths.fleet()} className="dr-brand">
          <img src={logo} alt="" width={28} height={28} />
          Drover
        </Link>
      </MastheadMain>
      <MastheadContent className="dr-top-bar">
        <Nav variant="horizontal" aria-label="Main">
          <NavList>
            {sections.map(({ title, to, owns }) => (
              <NavItem key={to} isActive={owns.includes(section)}>
                <Link to={to}>
                  {title} {to === paths.approvals && Boolean(waiting) && <Badge>{waiting}</Badge>}
                </Link>
              </NavItem>
            ))}
          </NavList>
        </Nav>
        <div className="dr-row dr-actions">
          <Button
            variant="plain"
            icon={<AdjustIcon />}
            aria-label={dark ? 'Use the light theme' : 'Use the dark theme'}
            onClick={() => chooseTheme(!dark)}
          />
          <span title={user.groups?.join(', ')}>{user.username}</span>
          <Button variant="link" onClick={() => void logOut()}>
            Log out
          </Button>
        </div>
      </MastheadContent>
    </Masthead>
  );
}

function ServerBanner() {
  const text = useGet<{ uiBannerContent?: string }>('/api/v1/settings').data?.uiBannerContent;
  return text ? <Banner status="info">{text}</Banner> : null;
}

/** The path without its tab. What a page has read, or a dialog has asked, must not pass on to another subject. */
const subjectOf = (path: string) => /^\/application(set)?s\/[^/]+/.exec(path)?.[0] ?? path;

/** What is around every page, and the login before it. */
export function Frame() {
  const connected = useStore(isConnected);
  const { pathname } = useLocation();
  const hasEnded = useStore(loginHasEnded);
  const { data: user, error } = useGet<User>('/api/v1/session/userinfo', {}, { live: connected ? 15_000 : 2000 });

  useEffect(
    () =>
      isConnected.subscribe(() => {
        if (isConnected.get()) void queryClient.invalidateQueries();
      }),
    [],
  );

  const isRefused = statusOf(error) === 401;
  if (hasEnded || isRefused || (user && !user.loggedIn)) return <Login hasEnded={hasEnded} />;
  if (!user) return error ? <Failed error={error} /> : <Loading />;
  return (
    <Page
      masthead={<TopBar user={user} />}
      sidebar={null}
      mainContainerId="main"
      skipToContent={<SkipToContent href="#main">Skip to content</SkipToContent>}
      isContentFilled
    >
      <div role="status">
        <ServerBanner />
        {!connected && (
          <Banner status="warning">
            <strong>Disconnected.</strong> The server does not answer, so this page may be out of date. Trying again…
          </Banner>
        )}
      </div>
      <Outlet key={subjectOf(pathname)} />
    </Page>
  );
}
