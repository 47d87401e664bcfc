import type { TabProps } from '.';
import { useAddress } from '../../address';
import { keyOf, nameOf, type KubernetesEvent } from '../../api/argo';
import type { Query } from '../../api/client';
import { useGet } from '../../api/queries';
import type { List } from '../../api/types';
import { Age } from '../../components/Age';
import { Rows, type Column } from '../../components/Listing';
import { Empty, Loaded, Loading } from '../../components/States';
import { Status } from '../../components/Status';
import { argoPath, useTree } from './api';
import { ObjectChoice } from './ObjectChoice';

const columns: Column<KubernetesEvent>[] = [
  {
    title: 'Reason',
    width: 20,
    cell: ({ type, reason }) => <Status tone={type === 'Warning' ? 'warning' : 'good'}>{reason}</Status>,
  },
  { title: 'Message', cell: ({ message }) => <span className="dr-message">{message}</span> },
  { title: 'Times', width: 10, isNumber: true, cell: ({ count }) => count ?? 1 },
  {
    title: 'Last seen',
    width: 15,
    cell: (event) => <Age time={event.lastTimestamp ?? event.metadata.creationTimestamp} />,
  },
];

export function Events({ path, query }: { path: string; query?: Query }) {
  return (
    <Loaded query={useGet<List<KubernetesEvent>>(path, query, { live: 5000 })}>
      {({ items }) =>
        items?.length ? (
          <Rows
            label="Events"
            columns={columns}
            items={items.toReversed()}
            identify={({ metadata }) => metadata.name}
          />
        ) : (
          <Empty title="No events">Kubernetes keeps events for an hour, by default.</Empty>
        )
      }
    </Loaded>
  );
}

export function EventsTab({ application }: TabProps) {
  const [{ object: wanted }] = useAddress();
  const tree = useTree(application);
  const objects = tree.data?.nodes?.filter(({ uid }) => uid) ?? [];
  const object = objects.find((node) => keyOf(node) === wanted);
  const query = { resourceName: object?.name, resourceNamespace: object?.namespace, resourceUID: object?.uid };
  return (
    <>
      <ObjectChoice objects={objects} none="The application itself" />
      {wanted && tree.isLoading ? (
        <Loading />
      ) : (
        <Events path={argoPath(nameOf(application), '/events')} query={query} />
      )}
    </>
  );
}
