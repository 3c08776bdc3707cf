// A table that is sorted and filtered in the page. Both choices are in the address.
import type { ComponentChildren, JSX } from 'preact';
import { count, plural } from '../format';
import { adjust, useParameters } from '../route';
import { Bar } from './Bars';
import { type List, Listed } from './Listed';
import { Breakable } from './Names';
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
  /** Sorted by the first column already. */
  list: List<Row>;
  columns: Column<Row>[];
  noun: string;
  hasFilter?: boolean;
  /** What the address calls it, on a page that has several. */
  name?: string;
  first?: number;
}

function Cell<Row>(props: { row: Row; column: Column<Row>; largest: number }): JSX.Element {
  const { row, column, largest } = props;
  const value = column.value(row);
  if (column.draw || !column.format)
    return <td>{column.draw?.(row) ?? <Breakable text={`${value}`} />}</td>;
  const text = column.format(Number(value));
  return (
    <td class={column.hasBar ? 'number wide' : 'number'}>
      {column.hasBar ? <Bar part={Number(value) / largest}>{text}</Bar> : text}
    </td>
  );
}

export function Table<Row>(props: TableProps<Row>): JSX.Element {
  const { list, columns, noun, name } = props;
  const { rows } = list;
  const parameters = useParameters();
  const own = (parameter: string): string => (name ? `${parameter}.${name}` : parameter);
  const sort = parameters[own('sort')] ?? columns[0]?.title;
  const reverse = parameters[own('reverse')];
  const filter = (props.hasFilter && parameters.filter) || '';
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
      {props.hasFilter && (
        <p class="tools">
          <input
            type="search"
            aria-label={`Filter ${plural(noun)}`}
            placeholder={`Filter ${plural(noun)}  /`}
            value={filter}
            onInput={(event) => adjust({ filter: event.currentTarget.value })}
          />
          <span class="faint" role="status">
            {filter && `${count(matching.length)} of ${count(rows.length)}`}
          </span>
        </p>
      )}
      <Listed
        list={{ ...list, rows: matching }}
        noun={noun}
        first={[props.first ?? ROWS_AT_ONCE, name ?? 'table']}
        detail={filter && list.omitted ? ', not all of which were filtered' : ''}
      >
        {(shown) => (
          <>
            <table class="data">
              <thead>
                <tr>
                  {columns.map((column) => (
                    <th
                      class={
                        column.hasBar
                          ? 'number wide'
                          : column.format && !column.draw
                            ? 'number'
                            : ''
                      }
                      aria-sort={
                        column === key ? (descends ? 'descending' : 'ascending') : undefined
                      }
                    >
                      <button
                        onClick={() =>
                          adjust({
                            [own('sort')]: column.title,
                            [own('reverse')]: column === key && !reverse ? 1 : '',
                          })
                        }
                      >
                        {column.title}
                      </button>
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {shown.map((row) => (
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
          </>
        )}
      </Listed>
    </>
  );
}
