// What is in a string or an array of bytes.
import type { JSX } from 'preact';
import type { Shown } from '../answers';
import { GROWTH_FACTOR, type Peek, useView, viewPath } from '../data';
import { adjust, useParameters } from '../route';
import { Choice } from './Choice';
import { Cell, failedRow, type ListRow, LongList } from './LongList';
import { Members } from './Members';
import { literal } from './Names';
import { Empty, Loaded } from './Status';

const FIRST_LENGTH = 4096;
const LONGEST = 4 << 20;
const BYTES_A_ROW = 16;
const BYTES_A_PAGE = 64 * BYTES_A_ROW;

function Longer({ length }: { length: number }): JSX.Element {
  return (
    <p class="cut">
      There is more
      {length < LONGEST ? (
        <button class="button" onClick={() => adjust({ length: length * GROWTH_FACTOR ** 2 })}>
          Show more
        </button>
      ) : (
        ', which holdfast show --raw writes to a file'
      )}
    </p>
  );
}

export function Text({ id }: { id: string }): JSX.Element {
  const length = Math.min(Number(useParameters().length) || FIRST_LENGTH, LONGEST);
  return (
    <Loaded outcome={useView<Shown>('show', { arg: id, length, limit: 1 }, 'text')} quiet>
      {(shown) => {
        const { data } = shown;
        if (data?.hex) return <Empty>These bytes are not text in UTF-8.</Empty>;
        const isCut = data ? data.length + data.zeros < (shown.length ?? 0) : shown.partial;
        return (
          <>
            <pre class="literal">{data ? data.text : literal(shown)}</pre>
            {!!data?.zeros && <p class="note">Zeros follow the text.</p>}
            {isCut &&
              (data || `${shown.value}`.length * 4 > length ? (
                <Longer length={length} />
              ) : (
                <p class="cut">The dump has only this much of it.</p>
              ))}
          </>
        );
      }}
    </Loaded>
  );
}

const hex = (number: number, digits: number): string => number.toString(16).padStart(digits, '0');

function Hex({ id, length }: { id: string; length: number }): JSX.Element {
  function row(index: number, peek: Peek): ListRow | undefined {
    const offset = index * BYTES_A_ROW;
    const from = offset - (offset % BYTES_A_PAGE);
    const { result, error } = peek<Shown>(
      viewPath('show', { arg: id, list: 'entries', from, limit: BYTES_A_PAGE }),
    );
    const entries = result?.entries?.slice(offset - from, offset - from + BYTES_A_ROW);
    if (!entries) return failedRow(error);
    const bytes = entries.map((entry) => Number(entry.value) & 0xff);
    const digits = bytes.map((byte) => hex(byte, 2)).join(' ');
    const letters = String.fromCharCode(...bytes).replace(/[^ -~]/g, '.');
    return {
      cells: (
        <Cell>
          <code class="faint">{hex(offset, 8)}</code>
          <code class="literal">{`  ${digits.padEnd(BYTES_A_ROW * 3)} ${letters}`}</code>
        </Cell>
      ),
    };
  }
  return (
    <LongList
      label="Bytes"
      name="hex"
      length={Math.ceil(length / BYTES_A_ROW)}
      mostRows={16}
      row={row}
    />
  );
}

export function Bytes({ of }: { of: Shown & { id: string } }): JSX.Element {
  const forms = of.as_text ? ['text', 'hex', 'numbers'] : ['hex', 'text', 'numbers'];
  const { as = forms[0] } = useParameters();
  return (
    <>
      <h2>
        Bytes <Choice name="as" chosen={as} among={forms} />
      </h2>
      {as === 'text' && <Text id={of.id} />}
      {as === 'hex' && <Hex id={of.id} length={of.length ?? 0} />}
      {as === 'numbers' && <Members of={of} list="entries" />}
    </>
  );
}
