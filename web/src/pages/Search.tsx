// One text, tried as an object's name, as part of a class's, and as part of a string.
import type { JSX } from 'preact';
import type { Classes, Shown } from '../answers';
import { useView } from '../data';
import { AnyValue } from '../parts/Names';
import { Query } from '../parts/Query';
import { Empty, Loaded, Omitted } from '../parts/Status';
import { Table } from '../parts/Table';
import { CLASS_COLUMNS } from './Classes';

const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;

const stringsWith = (text: string): string =>
  'SELECT id, text(id, 200) AS text FROM objects WHERE class IN (SELECT name FROM classes WHERE has_text) ' +
  `AND instr(text(id), ${quoted(text)}) LIMIT 100`;

export function Search({ for: text = '' }: { for?: string }): JSX.Element {
  const named = useView<Shown>('show', { arg: text, list: 'fields', limit: 1 }).result;
  const classes = useView<Classes>('classes', { arg: `*${text}*`, sort: 'retained' });
  return (
    <>
      <h1>Search for “{text}”</h1>
      {named && (
        <>
          <h2>Object</h2>
          <p>
            <AnyValue of={named} />
          </p>
        </>
      )}
      <h2>Classes</h2>
      <Loaded outcome={classes} quiet>
        {(result) =>
          result.classes.length ? (
            <>
              <Table rows={result.classes} columns={CLASS_COLUMNS} sortedBy="Retained" />
              <Omitted of={result} noun="class" />
            </>
          ) : (
            <Empty>No class has that in its name.</Empty>
          )
        }
      </Loaded>
      <h2>Strings</h2>
      <Query sql={stringsWith(text)} />
    </>
  );
}
