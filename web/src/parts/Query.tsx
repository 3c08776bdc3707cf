// Runs SQL. The server ends a query when its request is dropped, so that is how it is cancelled.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Rows } from '../answers';
import { MOST_ROWS, type Outcome, request, viewPath } from '../data';
import { counted, duration } from '../format';
import { adjust, currentRoute, remember, useParameters } from '../route';
import { Cut, listOf } from './Listed';
import { ObjectLink } from './Names';
import { Empty, Loaded } from './Status';

const FIRST_ROWS = 1000;
const ID = /^(0x[0-9a-f]+|@\d+|frame:\d+:\d+)$/;

function Cell({ value }: { value: Rows['rows'][0][string] | undefined }): JSX.Element {
  if (typeof value === 'number') return <td class="number">{value}</td>;
  if (typeof value !== 'string') return <td class="faint">NULL</td>;
  return (
    <td class="text">{ID.test(value) ? <ObjectLink id={value}>{value}</ObjectLink> : value}</td>
  );
}

function Result({ of, took }: { of: Rows; took: number }): JSX.Element {
  return (
    <>
      <p class="note" role="status">
        {of.more_rows && 'The first '}
        {counted(of.rows.length, 'row')} in {duration(took * 1e6)}. {of.hint}
      </p>
      <div class="wide-table" hidden={!of.rows.length}>
        <table class="data">
          <thead>
            <tr>
              {of.columns.map((name) => (
                <th class={typeof of.rows[0]?.[name] === 'number' ? 'number' : ''}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {of.rows.map((row) => (
              <tr>
                {of.columns.map((name) => (
                  <Cell value={row[name]} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Cut list={listOf(of, 'rows')} noun="row" />
    </>
  );
}

type Ending = Outcome<Rows> & { took: number };

/** So that coming back from a row's object does not run the query again. */
let last: { sql: string; ending: Ending } | undefined;

/** It runs once: give it a new key to run again. The address says `unfinished` meanwhile, so a query
 * that was cancelled or left runs again only when it is asked to. */
export function Query({ sql, isAsked }: { sql: string; isAsked: boolean }): JSX.Element {
  const limit = Number(useParameters().limit) || FIRST_ROWS;
  const [ending, end] = useState<Ending | 'cancelled' | undefined>(() => {
    if (isAsked) return undefined;
    if (currentRoute().parameters.unfinished) return 'cancelled';
    return last?.sql === `${limit} ${sql}` ? last.ending : undefined;
  });
  const running = useRef(new AbortController()).current;
  useEffect(() => {
    if (ending) return;
    const start = performance.now();
    remember({ unfinished: 1 });
    void request<Rows>(viewPath('sql', { arg: sql, limit }), running.signal).then((outcome) => {
      if (running.signal.aborted) return end('cancelled');
      const ending = { ...outcome, took: performance.now() - start };
      last = outcome.result && { sql: `${limit} ${sql}`, ending };
      remember({ unfinished: '' });
      end(ending);
    });
    return () => running.abort();
  }, []);
  const extend = limit < MOST_ROWS ? () => adjust({ limit: MOST_ROWS }) : undefined;
  if (ending === 'cancelled') return <Empty>The query was cancelled.</Empty>;
  if (ending)
    return (
      <Loaded outcome={{ ...ending, extend }}>
        {(rows) => <Result of={rows} took={ending.took} />}
      </Loaded>
    );
  return (
    <p class="tools waiting" role="status">
      Running…
      <button class="button" onClick={() => running.abort()}>
        Cancel
      </button>
    </p>
  );
}
