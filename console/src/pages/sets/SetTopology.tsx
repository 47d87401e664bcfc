import { useQueries } from '@tanstack/react-query';
import { useState } from 'react';

import type { Application, ApplicationSet, Tree } from '../../api/argo';
import { get } from '../../api/client';
import { cellsOf, type Cell, type Fleet } from '../../api/fleet';
import { Topology, type TopologyNode } from '../../components/Topology';
import { paths } from '../../paths';
import { countOf } from '../../text';
import { argoPath } from '../application/api';
import { applicationNode, objectNodes, setNodes } from '../application/graph';
import { remarksOn } from '../fleet/MatrixRow';

const mostApplications = 16;
const openAtFirst = 3;

async function readObjects(name: string, signal: AbortSignal) {
  const [application, tree] = await Promise.all([
    get<Application>(argoPath(name), {}, signal),
    // Without its cluster, the application still knows its objects.
    get<Tree>(argoPath(name, '/resource-tree'), {}, signal).catch(() => undefined),
  ]);
  return { application, tree };
}

/** From the set to its Pods. Of many applications it shows the troubled, and reads the objects of those that are open. */
export function SetTopology({ set, fleet }: { set: ApplicationSet; fleet: Fleet }) {
  const [toggled, setToggled] = useState(new Map<string, boolean>());
  const cells = fleet.rows.flatMap((row) => cellsOf(row, fleet.clusters));
  const gravity = (cell: Cell) => (cell.hasError ? 2 : Math.min(remarksOn(cell).length, 1));
  const shown =
    cells.length > mostApplications
      ? cells.toSorted((a, b) => gravity(b) - gravity(a)).slice(0, mostApplications - 1)
      : cells;
  const open = shown.filter(({ application }, index) => toggled.get(application) ?? index < openAtFirst);
  const objects = useQueries({
    queries: open.map(({ application }) => ({
      queryKey: ['objects', application],
      queryFn: ({ signal }: { signal: AbortSignal }) => readObjects(application, signal),
      refetchInterval: 3000,
    })),
  });

  const { nodes, ends } = setNodes(set);
  for (const cell of shown) {
    const { application, cluster } = cell;
    const isOpen = open.includes(cell);
    const node: TopologyNode = {
      ...applicationNode(application, cluster, ends, cell.health, cell.sync),
      control: (
        <button
          className="dr-node-control"
          aria-label={`Objects of ${application}`}
          aria-expanded={isOpen}
          onClick={() => setToggled(new Map(toggled).set(application, !isOpen))}
        >
          {isOpen ? '−' : '+'}
        </button>
      ),
    };
    const read = objects[open.indexOf(cell)]?.data;
    nodes.push(node, ...(read ? objectNodes(read.application, read.tree, node.id) : []));
  }
  if (fleet.applications > shown.length) {
    const name = countOf(fleet.applications - shown.length, 'other');
    nodes.push({ id: 'rest', parents: ends, kind: 'More', name, to: paths.set(set.metadata.name, 'applications') });
  }
  return (
    <>
      <Topology nodes={nodes} />
      {cells.length === 0 && <p className="dr-subtle">It has no applications, since its generators find nothing.</p>}
    </>
  );
}
