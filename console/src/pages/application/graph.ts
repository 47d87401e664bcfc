import {
  keyOf,
  nameOf,
  placementsOf,
  type Application,
  type ApplicationSet,
  type Tree,
  type TreeNode,
} from '../../api/argo';
import type { HealthStatus, SyncStatus } from '../../api/types';
import { healthTones, healthWord, syncTones, syncWords, type Tone } from '../../components/Status';
import type { TopologyNode } from '../../components/Topology';
import { paths } from '../../paths';
import { countOf } from '../../text';

const mostObjects = 60;
const mostChildren = 6;

export function marksFor(health?: HealthStatus, sync?: SyncStatus, message?: string): [Tone, string][] {
  const marks: [Tone, string][] = [];
  if (health) marks.push([healthTones[health], message ? `${healthWord(health)}: ${message}` : healthWord(health)]);
  if (sync) marks.push([syncTones[sync], syncWords[sync]]);
  return marks;
}

/** The server calls a set healthy that delivers nothing, which would reassure for no reason. */
export function markOfSet({ status }: ApplicationSet): [Tone, string] {
  const health = status?.health?.status ?? 'Unknown';
  return health === 'Healthy' && !status?.resourcesCount
    ? ['empty', 'No applications']
    : [healthTones[health], healthWord(health)];
}

/** The set and its Placements, with the ids of the nodes that its clusters hang from. */
export function setNodes(applicationSet: ApplicationSet) {
  const { name, namespace = '' } = applicationSet.metadata;
  const placements = placementsOf(applicationSet.spec.generators).map((placement): TopologyNode => ({
    id: `placement ${placement}`,
    parents: ['set'],
    kind: 'Placement',
    name: placement,
    to: paths.placement(namespace, placement),
  }));
  const marks = [markOfSet(applicationSet)];
  const set: TopologyNode = { id: 'set', parents: [], kind: 'ApplicationSet', name, marks, to: paths.set(name) };
  return { nodes: [set, ...placements], ends: placements.length > 0 ? placements.map(({ id }) => id) : ['set'] };
}

/** An application where it runs. The marks are the application's, and say nothing of the cluster's own state. */
export function applicationNode(
  name: string,
  cluster: string,
  parents: string[],
  health?: HealthStatus,
  sync?: SyncStatus,
): TopologyNode {
  const marks = marksFor(health, sync);
  return { id: `application ${name}`, parents, kind: `On ${cluster}`, name, marks, to: paths.application(name) };
}

/** An application's objects and what they own, under the node `root`. Where there are many, the troubled are shown. */
export function objectNodes(application: Application, tree: Tree | undefined, root: string) {
  const { status } = application;
  const name = nameOf(application);
  const live = new Map(tree?.nodes?.map((node) => [keyOf(node), node]));
  const managed = new Map(status?.resources?.map((object) => [keyOf(object), object]));
  const owned = new Map<string, TreeNode[]>();
  for (const [key, node] of live) {
    const [owner] = managed.has(key) ? [] : (node.parentRefs ?? []);
    if (owner && node.kind !== 'EndpointSlice') owned.set(keyOf(owner), [...(owned.get(keyOf(owner)) ?? []), node]);
  }

  const isWell = (object: TreeNode) =>
    (object.health?.status ?? 'Healthy') === 'Healthy' && managed.get(keyOf(object))?.status !== 'OutOfSync';
  const nodes: TopologyNode[] = [];
  const add = (objects: TreeNode[], parent: string, most: number) => {
    // A Deployment keeps ten ReplicaSets that have no Pods.
    const current = objects.filter(
      (object) => object.kind !== 'ReplicaSet' || owned.has(keyOf(object)) || !isWell(object),
    );
    const shown =
      current.length > most
        ? current.toSorted((a, b) => Number(isWell(a)) - Number(isWell(b))).slice(0, most - 1)
        : current;
    for (const object of shown) {
      const key = keyOf(object);
      const id = `${root} ${key}`;
      const tab = managed.has(key) ? 'objects' : object.kind === 'Pod' ? 'logs' : 'events';
      nodes.push({
        id,
        parents: [parent],
        kind: object.kind,
        name: object.name,
        marks: marksFor(object.health?.status, managed.get(key)?.status, object.health?.message),
        to: `${paths.application(name, tab)}?${new URLSearchParams({ object: key }).toString()}`,
      });
      add(owned.get(key) ?? [], id, mostChildren);
    }
    if (shown.length === current.length) return;
    const rest = countOf(current.length - shown.length, 'other');
    const to = parent === root ? paths.application(name, 'objects') : undefined;
    nodes.push({ id: `${parent} rest`, parents: [parent], kind: 'More', name: rest, to });
  };
  add([...managed.values()], root, mostObjects);
  return nodes;
}
