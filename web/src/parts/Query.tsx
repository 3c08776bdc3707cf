// Runs SQL. The server ends a query when its request is dropped, so that is how it is cancelled.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Rows } from '../answers';
import { type Outcome, request, viewPath } from '../data';
import { counted, duration } from '../format';
import { ObjectLink } from './Names';
import { Empty, Loaded } from './Status';

const MOST_ROWS = 1000;
const ID = /^(0x[0-9a-f]+|@\d+|frame:\d+:\d+)$/;

function Cell({ value }: { value: Rows['rows'][0][string] | undefined }): JSX.Element {
  if (typeof value === 'number') return <td class="number">{value}</td>;
  if (typeof value !== 'string') return <td class="faint">NULL</td>;
  return <td>{ID.test(value) ? <ObjectLink id={value}>{value}</ObjectLink> : value}</td>;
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
    </>
  );
}

/** It runs once: give it a new key to run again. */
export function Query({ sql }: { sql: string }): JSX.Element {
  const [ending, end] = useState<(Outcome<Rows> & { took: number }) | 'cancelled' | undefined>(
    undefined,
  );
  const running = useRef(new AbortController()).current;
  useEffect(() => {
    const start = performance.now();
    void request<Rows>(viewPath('sql', { arg: sql, limit: MOST_ROWS }), running.signal).then(
      (outcome) =>
        end(running.signal.aborted ? 'cancelled' : { ...outcome, took: performance.now() - start }),
    );
    return () => running.abort();
  }, []);
  if (ending === 'cancelled') return <Empty>The query was cancelled.</Empty>;
  if (ending)
    return <Loaded outcome={ending}>{(rows) => <Result of={rows} took={ending.took} />}</Loaded>;
  return (
    <p class="tools waiting" role="status">
      Running…
      <button class="button" onClick={() => running.abort()}>
        Cancel
      </button>
    </p>
  );
}
