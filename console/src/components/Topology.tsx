import './topology.css';

import { Graph, layout } from '@dagrejs/dagre';
import { useMemo, type ReactNode } from 'react';
import { Link } from 'react-router';

import { colourOf, Mark, type Tone } from './Status';

export interface TopologyNode {
  id: string;
  parents: string[];
  kind: string;
  name: string;
  /** The gravest first. */
  marks?: [tone: Tone, words: string][];
  to?: string;
  /** On the node's far edge. */
  control?: ReactNode;
}

const width = 168;
const height = 48;
const gap = 32;

type Shape = [id: string, parents: string[]][];

function arrange(shape: Shape) {
  const graph = new Graph<object, { width: number; height: number; x?: number; y?: number }, object>();
  graph.setGraph({ rankdir: 'LR', nodesep: 12, ranksep: gap });
  for (const [id] of shape) graph.setNode(id, { width, height });
  for (const [id, parents] of shape) {
    for (const parent of parents) if (graph.hasNode(parent)) graph.setEdge(parent, id, {});
  }
  // These are trees, nearly always, and the given order is one that people can follow.
  layout(graph, { disableOptimalOrderHeuristic: true });
  const places = new Map(shape.map(([id]) => [id, { x: graph.node(id).x ?? 0, y: graph.node(id).y ?? 0 }]));
  const edges = graph.edges().map(({ v, w }) => {
    const [from, to] = [graph.node(v), graph.node(w)];
    const [start, end] = [(from.x ?? 0) + width / 2, (to.x ?? 0) - width / 2];
    const middle = (start + end) / 2;
    return `M${start} ${from.y ?? 0}C${middle} ${from.y ?? 0} ${middle} ${to.y ?? 0} ${end} ${to.y ?? 0}`;
  });
  const extent = (axis: 'x' | 'y') => Math.max(0, ...[...places.values()].map((place) => place[axis]));
  return { places, edges: edges.join(''), size: { width: extent('x') + width / 2, height: extent('y') + height / 2 } };
}

/** Generated names differ at their ends, so it is the middle that gives way. */
const shorten = (name: string) => (name.length > 21 ? `${name.slice(0, 11)}…${name.slice(-7)}` : name);

function Card({ node: { kind, name, marks = [], to } }: { node: TopologyNode }) {
  const label = [`${kind} ${name}`, ...marks.map(([, words]) => words)].join(', ');
  const className = `dr-node ${colourOf(marks[0]?.[0] ?? 'unknown')}`;
  const content = (
    <>
      <span className="dr-node-kind">
        <span>{kind}</span>
        {marks.map(([tone], index) => (
          <Mark key={index} tone={tone} />
        ))}
      </span>
      <span className="dr-node-name">{shorten(name)}</span>
    </>
  );
  return to ? (
    <Link to={to} className={className} title={label} aria-label={label}>
      {content}
    </Link>
  ) : (
    <div className={className} title={label} role="img" aria-label={label}>
      {content}
    </div>
  );
}

/** What leads to what, from left to right. A change of status moves nothing. */
export function Topology({ nodes }: { nodes: TopologyNode[] }) {
  const shape = JSON.stringify(nodes.map(({ id, parents }) => [id, parents]));
  const { places, edges, size } = useMemo(() => arrange(JSON.parse(shape) as Shape), [shape]);
  return (
    <div className="dr-topology" role="region" aria-label="Topology" tabIndex={0}>
      <div style={size}>
        <svg {...size} aria-hidden>
          <path d={edges} />
        </svg>
        <ul>
          {nodes.map((node) => {
            const { x = 0, y = 0 } = places.get(node.id) ?? {};
            return (
              <li key={node.id} style={{ left: x - width / 2, top: y - height / 2, width, height }}>
                <Card node={node} />
                {node.control}
              </li>
            );
          })}
        </ul>
      </div>
    </div>
  );
}
