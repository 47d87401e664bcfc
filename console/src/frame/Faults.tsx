import SearchIcon from '@patternfly/react-icons/dist/esm/icons/search-icon';
import { Link, useRouteError } from 'react-router';

import { PageHeader } from '../components/PageHeader';
import { Empty, Failed } from '../components/States';
import { paths } from '../paths';

export function NotFound() {
  return (
    <>
      <PageHeader title="Not found" />
      <Empty title="There is no page at this address" icon={SearchIcon}>
        <Link to={paths.fleet()}>Go to the fleet</Link>
      </Empty>
    </>
  );
}

/** The usual cause is an upgraded server, which no longer has the scripts that this tab asks for. */
export function Crashed() {
  const error = useRouteError();
  return <Failed error={error instanceof Error ? error : new Error(String(error))} retry={() => location.reload()} />;
}
