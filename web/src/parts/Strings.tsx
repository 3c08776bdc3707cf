// The strings and arrays that have a text in them.
import type { JSX } from 'preact';
import type { Found, Match } from '../answers';
import { useView } from '../data';
import { counted, shortName, size } from '../format';
import { useParameters } from '../route';
import { Choice } from './Choice';
import { Listed, listOf } from './Listed';
import { ObjectLink, Phrase } from './Names';
import { Empty, Loaded } from './Status';

function Row({ of }: { of: Match }): JSX.Element {
  return (
    <tr>
      <td class="number">{size(of.retained || of.shallow)}</td>
      <td>
        <ObjectLink id={of.id}>
          <code class="literal">{of.excerpt}</code>
        </ObjectLink>{' '}
        <span class="faint">{shortName(of.class ?? '')}</span>
      </td>
      <td>
        <Phrase text={of.holder ?? ''} />
      </td>
    </tr>
  );
}

function Matches({ of }: { of: Found }): JSX.Element {
  return (
    <>
      <p role="status">
        <b>{counted(of.total, 'match')}</b>
        {of.bytes > 0 && `, retaining ${size(of.bytes)}`}
        {!!of.unreachable_matches && `; ${counted(of.unreachable_matches, 'match')} in garbage`}
      </p>
      {!of.total && <Empty>No string or array has that in it.</Empty>}
      <Listed list={listOf(of, 'matches', 'main')} noun="match">
        {(rows) => (
          <table class="data" aria-label="Matches">
            {rows.map((row) => (
              <Row of={row} />
            ))}
          </table>
        )}
      </Listed>
      <p class="note">
        {of.cut_strings > 0 &&
          `The dump has only the beginning of ${counted(of.cut_strings, 'string')}. `}
        {of.limits}
      </p>
    </>
  );
}

export function Strings({ text, isExact }: { text: string; isExact: boolean }): JSX.Element {
  const { among } = useParameters();
  const found = useView<Found>('find', {
    arg: text,
    'ignore-case': isExact ? '' : 'true',
    unreachable: among === 'garbage' ? 'true' : '',
    limit: 25,
  });
  return (
    <>
      <h2>
        Text <Choice name="among" chosen={among} among={['reachable', 'garbage']} />
      </h2>
      <Loaded outcome={found} quiet>
        {(result) => <Matches of={result} />}
      </Loaded>
    </>
  );
}
