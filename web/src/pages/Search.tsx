// One text, tried as an object's name, as part of a class's, and as part of a string.
import type { JSX } from 'preact';
import type { ClassRow, Rows, Shown } from '../answers';
import { useView } from '../data';
import { listOf } from '../parts/Listed';
import { AnyValue } from '../parts/Names';
import { Empty, Loaded, NearMatches } from '../parts/Status';
import { Strings } from '../parts/Strings';
import { Table } from '../parts/Table';
import { CLASS_COLUMNS } from './Classes';

const LIKE: Record<string, string> = { '*': '%', '?': '_', "'": "''" };

/** In any case, with or without instances. */
function classesLike(glob: string): string {
  const pattern = glob.replace(/[*?'%_\\]/g, (mark) => LIKE[mark] ?? `\\${mark}`);
  return (
    'SELECT name, sum(count) AS count, sum(shallow) AS shallow, sum(retained) AS retained ' +
    `FROM classes WHERE name LIKE '%${pattern}%' ESCAPE '\\' GROUP BY name ORDER BY 4 DESC`
  );
}

function Names({ text }: { text: string }): JSX.Element {
  const named = useView<Shown>('show', { arg: text, list: 'fields', limit: 1 });
  const classes = useView<Rows<ClassRow>>('sql', { arg: classesLike(text), limit: 100 });
  return (
    <>
      {named.result && (
        <>
          <h2>Object</h2>
          <p>
            <AnyValue of={named.result} />
          </p>
        </>
      )}
      <Loaded outcome={classes} quiet>
        {(result) =>
          result.rows.length ? (
            <>
              <h2>Classes</h2>
              <Table
                list={listOf(result, 'rows')}
                columns={CLASS_COLUMNS}
                noun="class"
                first={12}
              />
            </>
          ) : (
            named.error && (
              <>
                <h2>Classes and objects</h2>
                <Empty>
                  <NearMatches message={named.error.replace(/^.*?: /, '')} />
                </Empty>
              </>
            )
          )
        }
      </Loaded>
    </>
  );
}

export function Search({ for: text = '' }: { for?: string }): JSX.Element {
  const [, , quoted] = /^(["'])(.+)\1$/s.exec(text) ?? /^(“)(.+)”$/s.exec(text) ?? [];
  return (
    <>
      <h1>
        <span class="text">Search for “{quoted ?? text}”</span>
      </h1>
      {!quoted && <Names text={text} />}
      <Strings
        isExact={!!quoted}
        text={quoted ?? text.replace(/^\*+(?=[^*])|(?<=[^*])\*+$/g, '')}
      />
    </>
  );
}
