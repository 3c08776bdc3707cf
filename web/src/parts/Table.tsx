// A table that is sorted and filtered in the page. Both choices are in the address.
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { count, counted } from '../format';
import { adjust, useRoute } from '../route';
import { Bar } from './Bars';
import { Empty } from './Status';

const ROWS_AT_ONCE = 200;

export interface Column<Row> {
  title: string;
  value: (row: Row) => number | string;
  /** Of a number, which is then aligned and sorted largest first. */
  format?: (number: number) => string;
  hasBar?: boolean;
  draw?: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  rows: Row[];
  columns: Column<Row>[];
  /** The title of the column that the rows are sorted by already. */
  sortedBy: string;
  /** What a row is, in the plural, if the table has a filter. */
  filters?: string;
}

function Cell<Row>(props: { row: Row; column: Column<Row>; largest: number }): JSX.Element {
  const { row, column, largest } = props;
  const value = column.value(row);
  if (column.draw || !column.format) return <td>{column.draw?.(row) ?? value}</td>;
  const text = column.format(Number(value));
  return (
    <td class="number">
      {column.hasBar ? <Bar part={Number(value) / largest}>{text}</Bar> : text}
    </td>
  );
}

export function Table<Row>({ rows, columns, sortedBy, filters }: TableProps<Row>): JSX.Element {
  const { sort = sortedBy, reverse, filter = '' } = useRoute().parameters;
  const [most, setMost] = useState(ROWS_AT_ONCE);
  const texts = columns.filter((column) => !column.format);
  const wanted = filter.toLowerCase();
  const matching = rows.filter((row) =>
    texts.some((column) => String(column.value(row)).toLowerCase().includes(wanted)),
  );
  const key = columns.find((column) => column.title === sort);
  const descends = !!key?.format !== !!reverse;
  if (key)
    matching.sort((a, b) => {
      const [left, right] = [key.value(a), key.value(b)];
      return (left < right ? -1 : Number(left > right)) * (descends ? -1 : 1);
    });
  const largest = columns.map(({ hasBar, value }) =>
    hasBar ? rows.reduce((most, row) => Math.max(most, Math.abs(Number(value(row)))), 0) : 0,
  );
  return (
    <>
      {filters && (
        <p class="tools">
          <input
            type="search"
            aria-label={`Filter ${filters}`}
            placeholder={`Filter ${filters}  /`}
            value={filter}
            onInput={(event) => adjust({ filter: event.currentTarget.value })}
          />
          <span class="faint" role="status">
            {filter && `${count(matching.length)} of ${count(rows.length)}`}
          </span>
        </p>
      )}
      <table class="data">
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                class={
                  column.hasBar ? 'number wide' : column.format && !column.draw ? 'number' : ''
                }
                aria-sort={column === key ? (descends ? 'descending' : 'ascending') : undefined}
              >
                <button
                  onClick={() =>
                    adjust({ sort: column.title, reverse: column === key && !reverse ? 1 : '' })
                  }
                >
                  {column.title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {matching.slice(0, most).map((row) => (
            <tr>
              {columns.map((column, i) => (
                <Cell row={row} column={column} largest={largest[i] ?? 0} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {!matching.length && (
        <Empty>{filter ? 'Nothing matches that filter.' : 'There are none.'}</Empty>
      )}
      {matching.length > most && (
        <button class="button" onClick={() => setMost(most * 4)}>
          Show more of {counted(matching.length, 'row')}
        </button>
      )}
    </>
  );
}
