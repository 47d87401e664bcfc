import './listing.css';

import { Button, Pagination, SearchInput, ToggleGroup, ToggleGroupItem } from '@patternfly/react-core';
import SearchIcon from '@patternfly/react-icons/dist/esm/icons/search-icon';
import { Table, Tbody, Td, Th, Thead, Tr, type ThProps } from '@patternfly/react-table';
import { useEffect, useState, type ReactNode } from 'react';
import { useLocation } from 'react-router';

import { useSettled } from '../api/queries';
import { Empty } from './States';

/** One page of a list that the server filters. */
export interface Page<T> {
  items: T[];
  total: number;
}

/** Which part of a list is shown. */
export interface View {
  filters: Record<string, string>;
  page: number;
  pageSize: number;
  /** For the server, once typing has paused. */
  query: Record<string, string | number>;
  /** Anything but `page` also goes back to the first page. */
  set: (changes: Record<string, string>) => void;
}

/** `start` is a query. The view begins anew from it whenever `visit` changes. */
function useViewOf(names: string[], pageSize: number, start = '', visit = ''): [View, string | undefined] {
  const [typed, setTyped] = useState<{ visit: string; text: string }>();
  const settled = useSettled(typed);
  const textOf = (state: typeof typed) => (state?.visit === visit ? state.text : start);
  const read = (from: string) => {
    const parameters = new URLSearchParams(from);
    const filters = Object.fromEntries(names.map((name) => [name, parameters.get(name) ?? '']));
    return { filters, page: Math.max(Math.trunc(Number(parameters.get('page'))) || 1, 1) };
  };
  const shown = read(textOf(typed));
  const asked = read(textOf(settled));
  const set = (changes: Record<string, string>) => {
    const all = Object.entries({ ...shown.filters, ...changes }).filter(([, value]) => value !== '');
    setTyped({ visit, text: new URLSearchParams(all).toString() });
  };
  const query = { ...asked.filters, offset: (asked.page - 1) * pageSize, limit: pageSize };
  return [{ ...shown, pageSize, query, set }, typed?.visit === visit ? typed.text : undefined];
}

/** For a list inside a form or a dialog, which has no address. */
export function useLocalView(names: string[], pageSize: number): View {
  return useViewOf(names, pageSize)[0];
}

/** Starts from the page's address, and keeps that true, so that it can be shared. */
export function useView(names: string[], pageSize = 50): View {
  const { search, key } = useLocation();
  const [view, typed] = useViewOf(names, pageSize, search, key);
  // Not through the router, which would count each key that is typed as a visit.
  useEffect(() => {
    if (typed !== undefined) history.replaceState(history.state, '', location.pathname + (typed && `?${typed}`));
  }, [typed]);
  return view;
}

export function Search({ view, name = 'search', label }: { view: View; name?: string; label: string }) {
  return (
    <SearchInput
      className="dr-search"
      aria-label={label}
      placeholder={label}
      value={view.filters[name]}
      onChange={(_, text) => view.set({ [name]: text })}
      onClear={() => view.set({ [name]: '' })}
    />
  );
}

interface ChoicesProps {
  view: View;
  name: string;
  label: string;
  /** Each filter's value, with its words and count. */
  choices: { value: string; title: string; count?: number }[];
}

export function Choices({ view, name, label, choices }: ChoicesProps) {
  return (
    <ToggleGroup aria-label={label}>
      {choices.map(({ value, title, count }) => (
        <ToggleGroupItem
          key={value}
          text={count === undefined ? title : `${title} ${count.toLocaleString('en')}`}
          isSelected={view.filters[name] === value}
          onChange={() => view.set({ [name]: value })}
        />
      ))}
    </ToggleGroup>
  );
}

export interface Column<T> {
  title: string;
  cell: (item: T) => ReactNode;
  width?: ThProps['width'];
  isNumber?: boolean;
}

interface RowsProps<T> {
  label: string;
  columns: Column<T>[];
  items: T[];
  identify: (item: T) => string;
}

export function Rows<T>({ label, columns, items, identify }: RowsProps<T>) {
  return (
    <Table aria-label={label} variant="compact" className="dr-rows">
      <Thead>
        <Tr>
          {columns.map(({ title, width, isNumber }) => (
            <Th key={title} width={width} modifier="wrap" className={isNumber ? 'dr-number' : undefined}>
              {title}
            </Th>
          ))}
        </Tr>
      </Thead>
      <Tbody>
        {items.map((item) => (
          <Tr key={identify(item)}>
            {columns.map(({ title, cell, isNumber }) => (
              <Td key={title} dataLabel={title} className={isNumber ? 'dr-number' : undefined}>
                {cell(item)}
              </Td>
            ))}
          </Tr>
        ))}
      </Tbody>
    </Table>
  );
}

export function Pager({ view, total, label }: { view: View; total: number; label: string }) {
  if (total <= view.pageSize && view.page === 1) return null;
  return (
    <Pagination
      className="dr-actions"
      isCompact
      itemCount={total}
      page={view.page}
      perPage={view.pageSize}
      perPageOptions={[]}
      titles={{ paginationAriaLabel: `Pages of ${label}` }}
      onSetPage={(_, page) => view.set({ page: String(page) })}
    />
  );
}

interface ListingProps<T> extends Omit<RowsProps<T>, 'items'> {
  view: View;
  page: Page<T>;
  /** The search and the filters. */
  tools?: ReactNode;
  /** For when there is nothing, with no filter. */
  empty: ReactNode;
}

export function Listing<T>({ view, page, tools, empty, ...rows }: ListingProps<T>) {
  const names = Object.keys(view.filters);
  const isFiltered = names.some((name) => view.filters[name] || view.query[name]);
  if (page.total === 0 && !isFiltered) return empty;
  const showAll = (
    <Button variant="link" onClick={() => view.set(Object.fromEntries(names.map((name) => [name, ''])))}>
      Show all
    </Button>
  );
  return (
    <div className="dr-stack">
      <div className="dr-row dr-tools">
        {tools}
        <Pager view={view} total={page.total} label={rows.label} />
      </div>
      {page.items.length > 0 ? (
        <Rows {...rows} items={page.items} />
      ) : (
        <Empty title="Nothing matches" icon={SearchIcon} actions={showAll} />
      )}
    </div>
  );
}

/** Stands in a cell that has no value. */
export function None({ children = 'None' }: { children?: string }) {
  return <span className="dr-subtle">{children}</span>;
}

/** Items with commas between them. */
export function Series({ children }: { children: ReactNode[] }) {
  if (children.length === 0) return <None />;
  return children.flatMap((child, index) => (index === 0 ? [child] : [', ', child]));
}
