import './fleet.css';

import { useVirtualizer } from '@tanstack/react-virtual';
import { useLayoutEffect, useRef, useState, type KeyboardEvent, type MouseEvent } from 'react';
import { useNavigate } from 'react-router';

import { cellsOf, type Fleet } from '../../api/fleet';
import { Mark } from '../../components/Status';
import { paths } from '../../paths';
import { sentence } from '../../text';
import { activeId, MatrixRow, rowHeight, titleColumn, titleWidth } from './MatrixRow';

interface Position {
  row: number;
  column: number;
}

/** A few clusters get words in their cells. Many get marks, under names that are turned on their side. */
function measuresFor(clusters: string[]) {
  if (clusters.length <= 5) return { hasWords: true, columnWidth: 200, headHeight: 40 };
  const longest = clusters.reduce((most, name) => Math.max(most, name.length), 0);
  return { hasWords: false, columnWidth: 34, headHeight: Math.min(28 + longest * 6, 168) };
}

/** Where a key leads. Empty cells are passed over. */
function move(key: string, from: Position, { rows, clusters }: Fleet): Position | undefined {
  const steps: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };
  const row = Math.max(Math.min(from.row + (steps[key] ?? 0), rows.length - 1), 0);
  const columns = [titleColumn, ...(rows[row] ? cellsOf(rows[row], clusters) : []).map(({ column }) => column)];
  const distance = (column: number) => Math.abs(column - from.column);
  const column = {
    ArrowLeft: columns.findLast((other) => other < from.column),
    ArrowRight: columns.find((other) => other > from.column),
    Home: titleColumn,
    End: columns.at(-1),
  }[key];
  if (column !== undefined) return { row, column };
  return key in steps ? { row, column: columns.reduce((a, b) => (distance(b) < distance(a) ? b : a)) } : undefined;
}

/** Applications by clusters. Only the cells in view exist, so its size does not matter. */
export function Matrix({ fleet }: { fleet: Fleet }) {
  const { rows, rowCount, clusters, clusterHolds } = fleet;
  const { hasWords, columnWidth, headHeight } = measuresFor(clusters);
  const navigate = useNavigate();
  const grid = useRef<HTMLDivElement>(null);
  const [active, setActive] = useState<Position>({ row: 0, column: titleColumn });

  const down = useVirtualizer({
    count: rowCount,
    getScrollElement: () => grid.current,
    estimateSize: () => rowHeight,
    paddingStart: headHeight,
    scrollPaddingStart: headHeight,
    overscan: 2,
  });
  const across = useVirtualizer({
    horizontal: true,
    count: clusters.length,
    getScrollElement: () => grid.current,
    estimateSize: () => columnWidth,
    paddingStart: titleWidth,
    scrollPaddingStart: titleWidth,
    overscan: 2,
  });
  useLayoutEffect(() => across.measure(), [across, columnWidth]);
  const shownRows = down.getVirtualItems();
  const shownColumns = across.getVirtualItems();
  const isActiveShown =
    shownRows.some(({ index }) => index === active.row) &&
    rows[active.row] !== undefined &&
    (active.column === titleColumn || shownColumns.some(({ index }) => index === active.column));

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Enter') grid.current?.querySelector<HTMLElement>(`a#${activeId}, #${activeId} a`)?.click();
    const next = event.altKey || event.metaKey ? undefined : move(event.key, active, fleet);
    if (!next) return;
    event.preventDefault();
    setActive(next);
    down.scrollToIndex(next.row);
    across.scrollToIndex(Math.max(next.column, 0));
  };

  const onClick = (event: MouseEvent) => {
    const target = (event.target as Element).closest('a')?.getAttribute('href');
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    void navigate(target);
  };

  return (
    <div className="dr-matrix-room">
      <div
        ref={grid}
        role="grid"
        className={`dr-matrix ${hasWords ? 'dr-matrix-wide' : 'dr-matrix-dense'}`}
        tabIndex={0}
        aria-label="Applications by clusters"
        aria-rowcount={rowCount + 1}
        aria-colcount={clusters.length + 1}
        aria-activedescendant={isActiveShown ? activeId : undefined}
        onKeyDown={onKeyDown}
        onClick={onClick}
      >
        <div role="rowgroup" style={{ width: across.getTotalSize(), height: down.getTotalSize() }}>
          <div role="row" aria-rowindex={1} className="dr-matrix-head" style={{ height: headHeight }}>
            <div role="columnheader" className="dr-matrix-title" aria-colindex={1}>
              Application
            </div>
            {shownColumns.map(({ index, start }) => {
              const cluster = clusters[index] ?? '';
              const hold = Object.hasOwn(clusterHolds, cluster) ? clusterHolds[cluster] : undefined;
              return (
                <div
                  key={index}
                  role="columnheader"
                  className="dr-matrix-column"
                  aria-colindex={index + 2}
                  style={{ left: start, width: columnWidth }}
                >
                  <a
                    className="dr-matrix-name"
                    href={paths.cluster(cluster)}
                    tabIndex={-1}
                    title={hold ? sentence(hold) : cluster}
                  >
                    {hold && <Mark tone="held" />} {cluster}
                  </a>
                </div>
              );
            })}
          </div>
          {shownRows.map(
            ({ index, start }) =>
              rows[index] && (
                <MatrixRow
                  key={rows[index].id}
                  row={rows[index]}
                  index={index}
                  top={start}
                  clusters={clusters}
                  firstColumn={shownColumns[0]?.index ?? 0}
                  lastColumn={shownColumns.at(-1)?.index ?? 0}
                  columnWidth={columnWidth}
                  hasWords={hasWords}
                  activeColumn={index === active.row ? active.column : undefined}
                />
              ),
          )}
        </div>
      </div>
    </div>
  );
}
