import { memo, useMemo } from 'react';

import { cellsOf, type Cell, type Row } from '../../api/fleet';
import { colourOf, healthTones, healthWord, Mark, syncTones, syncWords, type Tone } from '../../components/Status';
import { paths } from '../../paths';

export const titleWidth = 240;
export const rowHeight = 32;
/** The column of the rows' titles. */
export const titleColumn = -1;
export const activeId = 'active-cell';

/** What is not as it should be, the gravest first. */
export function remarksOn({ health, sync, isHeld, hasError, hasWarning }: Cell): [Tone, string][] {
  const remarks: ([Tone, string] | false)[] = [
    health === 'Degraded' ? [healthTones.Degraded, health] : hasError && ['bad', 'Error'],
    sync === 'OutOfSync' && [syncTones.OutOfSync, syncWords.OutOfSync],
    health !== 'Healthy' && health !== 'Degraded' && health !== 'Unknown' && [healthTones[health], healthWord(health)],
    hasWarning && ['warning', 'Warning'],
    !hasError && health === 'Unknown' && [healthTones.Unknown, healthWord(health)],
    !hasError && sync === 'Unknown' && health !== 'Unknown' && [syncTones.Unknown, syncWords.Unknown],
    isHeld && ['held', 'On hold'],
  ];
  return remarks.filter((remark) => remark !== false);
}

interface CellProps {
  cell: Cell;
  width: number;
  hasWords: boolean;
  isActive: boolean;
}

// These are plain anchors, since a thousand of the router's links would slow scrolling. The matrix follows them.
const MatrixCell = memo(function MatrixCell({ cell, width, hasWords, isActive }: CellProps) {
  const remarks = remarksOn(cell);
  const words = new Set([healthWord(cell.health), syncWords[cell.sync], ...remarks.map(([, remark]) => remark)]);
  const label = `${cell.application} on ${cell.cluster}: ${[...words].join(', ')}`;
  const shown: [Tone, string][] = remarks.length > 0 ? remarks.slice(0, 2) : [['good', 'Healthy and synced']];
  return (
    <a
      role="gridcell"
      id={isActive ? activeId : undefined}
      aria-colindex={cell.column + 2}
      href={paths.application(cell.application)}
      className={`dr-tile ${colourOf(shown[0]?.[0] ?? 'good')}`}
      style={{ left: titleWidth + cell.column * width + 2, width: width - 4 }}
      tabIndex={-1}
      title={label}
      aria-label={label}
    >
      {remarks.length === 0 && !hasWords ? '✓' : shown.map(([tone]) => <Mark key={tone} tone={tone} />)}
      {hasWords && <span>{shown.map(([, remark]) => remark).join(', ')}</span>}
    </a>
  );
});

interface Props {
  row: Row;
  index: number;
  top: number;
  clusters: string[];
  firstColumn: number;
  lastColumn: number;
  columnWidth: number;
  hasWords: boolean;
  activeColumn?: number;
}

export const MatrixRow = memo(function MatrixRow(props: Props) {
  const { row, index, top, clusters, firstColumn, lastColumn, columnWidth, hasWords, activeColumn } = props;
  const cells = useMemo(() => cellsOf(row, clusters), [row, clusters]);
  const only = cells.length === 1 ? cells[0] : undefined;
  const target = row.set ? paths.set(row.set) : only && paths.application(only.application);
  return (
    <div role="row" aria-rowindex={index + 2} className="dr-matrix-row" style={{ top, height: rowHeight }}>
      <div
        role="rowheader"
        className="dr-matrix-title"
        id={activeColumn === titleColumn ? activeId : undefined}
        aria-colindex={1}
        title={row.title}
      >
        <a className="dr-matrix-name" href={target ?? paths.fleet({ search: row.title })} tabIndex={-1}>
          {row.title}
        </a>
        {(row.set ?? !only) && <span className="dr-subtle">{`(${cells.length})`}</span>}
      </div>
      {cells
        .filter(({ column }) => column >= firstColumn && column <= lastColumn)
        .map((cell) => (
          <MatrixCell
            key={cell.column}
            cell={cell}
            width={columnWidth}
            hasWords={hasWords}
            isActive={cell.column === activeColumn}
          />
        ))}
    </div>
  );
});
