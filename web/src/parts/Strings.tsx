import type { JSX } from 'preact';
import type { Rows } from '../answers';
import { useView } from '../data';
import { count } from '../format';
import { Listed } from './Listed';
import { AnyValue } from './Names';
import { Empty, Loaded } from './Status';

const stringsWith = (text: string): string =>
  'SELECT id, text(id, 200) AS value, count(*) OVER () AS total FROM objects ' +
  'WHERE class IN (SELECT name FROM classes WHERE has_text) ' +
  `AND instr(text(id), '${text.replaceAll("'", "''")}')`;

export function Strings({ text }: { text: string }): JSX.Element {
  type Match = { id: string; value: string; total: number };
  return (
    <Loaded outcome={useView<Rows<Match>>('sql', { arg: stringsWith(text), limit: 100 })} quiet>
      {({ rows }) => (
        <>
          <h2>
            Text <span class="faint">{count(rows[0]?.total ?? 0)}</span>
          </h2>
          {!rows.length && <Empty>No string has that in it.</Empty>}
          <Listed list={{ rows, omitted: (rows[0]?.total ?? 0) - rows.length }} noun="match">
            {(rows) => (
              <table class="data" aria-label="Matches">
                {rows.map((row) => (
                  <tr>
                    <td>
                      <AnyValue of={row} />
                    </td>
                  </tr>
                ))}
              </table>
            )}
          </Listed>
        </>
      )}
    </Loaded>
  );
}
