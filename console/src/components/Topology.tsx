import './topology.css';

import { Graph, layout } from '@dagrejs/dagre';
import { useMemo, type ReactNode } from 'react';
import { Link } from 'react-router';

import { colourOf, Mark, Status, type Tone } from './Status';

export interface TopologyNode {
  id: string;
  parents: string[];
  kind: string;
  name: string;
  /** Words may go on after a colon, with a reason. */
  marks?: [tone: Tone, words: string][];
  to?: string;
  /** On the node's far edge. */
  control?: ReactNode;
}

const height = 48;
const gap = 32;

/** Generated names differ at their ends, so it is the middle that gives way. */
const shorten = (name: string) => (name.length > 36 ? `${name.slice(0, 19)}…${name.slice(-16)}` : name);

/** Room for the name, and for the kind with two marks. */
const widthOf = ({ kind, name }: TopologyNode) =>
  Math.ceil(Math.max(shorten(name).length * 7.2 + 24, shorten(kind).length * 6.4 + 56));

type Shape = [id: string, parents: string[], width: number][];

function arrange(shape: Shape) {
  const graph = new Graph<object, { width: number; height: number; x?: number; y?: number }, object>();
  graph.setGraph({ rankdir: 'LR', nodesep: 12, ranksep: gap });
  for (const [id, , width] of shape) graph.setNode(id, { width, height });
  for (const [id, parents] of shape) {
    for (const parent of parents) if (graph.hasNode(parent)) graph.setEdge(parent, id, {});
  }
  // These are trees, nearly always, and the given order is one that people can follow.
  layout(graph, { disableOptimalOrderHeuristic: true });
  // A column's nodes share their middle, and each is made as wide as the widest.
  const columns = new Map<number, number>();
  for (const [id, , width] of shape) {
    const { x = 0 } = graph.node(id);
    columns.set(x, Math.max(columns.get(x) ?? 0, width));
  }
  const boxOf = (id: string) => {
    const { x = 0, y = 0 } = graph.node(id);
    const width = columns.get(x) ?? 0;
    return { left: x - width / 2, top: y - height / 2, width, height };
  };
  const edges = graph.edges().map(({ v, w }) => {
    const [from, to] = [boxOf(v), boxOf(w)];
    const [start, end] = [from.left + from.width, to.left];
    const [startY, endY] = [from.top + height / 2, to.top + height / 2];
    const middle = (start + end) / 2;
    return `M${start} ${startY}C${middle} ${startY} ${middle} ${endY} ${end} ${endY}`;
  });
  const boxes = shape.map(([id]) => boxOf(id));
  const size = {
    width: Math.max(0, ...boxes.map(({ left, width }) => left + width)),
    height: Math.max(0, ...boxes.map(({ top }) => top + height)),
  };
  return { boxes, edges: edges.join(''), size };
}

function Legend({ nodes }: { nodes: TopologyNode[] }) {
  const tones = new Map(
    nodes.flatMap(({ marks = [] }) => marks).map(([tone, words]) => [words.replace(/:.*/s, ''), tone]),
  );
  return (
    <ul className="dr-row dr-legend" aria-label="Legend">
      {[...tones].map(([word, tone]) => (
        <li key={word}>
          <Status tone={tone}>{word}</Status>
        </li>
      ))}
    </ul>
  );
}

function Card({ node: { kind, name, marks = [], to } }: { node: TopologyNode }) {
  const label = [`${kind} ${name}`, ...marks.map(([, words]) => words)].join(', ');
  const colours = marks.map(([tone]) => colourOf(tone));
  const className = `dr-node ${colours.find((colour) => colour !== colourOf('good')) ?? colours[0] ?? colourOf('unknown')}`;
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
  const shape = JSON.stringify(nodes.map((node) => [node.id, node.parents, widthOf(node)]));
  const { boxes, edges, size } = useMemo(() => arrange(JSON.parse(shape) as Shape), [shape]);
  return (
    <div className="dr-topology" role="region" aria-label="Topology" tabIndex={0}>
      <Legend nodes={nodes} />
      <div style={size}>
        <svg {...size} aria-hidden>
          <path d={edges} />
        </svg>
        <ul>
          {nodes.map((node, index) => (
            <li key={node.id} style={boxes[index]}>
              <Card node={node} />
              {node.control}
            </li>
          ))}
        </ul>
      </div>
    </div>
  );
}
