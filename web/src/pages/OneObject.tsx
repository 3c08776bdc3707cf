import type { JSX } from 'preact';
import type { ListName, Member, Shown, Value, Why } from '../answers';
import { type Peek, useView, viewPath } from '../data';
import { count, share, size } from '../format';
import { Contents } from '../parts/Bars';
import { Cell, failedRow, type ListRow, LongList, PAGE_ROWS, pageOf } from '../parts/LongList';
import { AnyValue, ClassName, literal, Phrase, Qualified } from '../parts/Names';
import { Path, Via } from '../parts/Path';
import { Empty, Loaded } from '../parts/Status';
import { href } from '../route';

const TITLES = { entries: 'Entries', fields: 'Fields', referrers: 'Referred to by' };

function Key({ of }: { of: Value }): JSX.Element {
  return of.value !== undefined ? <code class="literal">{literal(of)}</code> : <AnyValue of={of} />;
}

function MemberCells({ member, isReferrer }: { member: Member; isReferrer: boolean }): JSX.Element {
  if (isReferrer)
    return (
      <Cell>
        <AnyValue of={member} /> <Via step={member} />
      </Cell>
    );
  const { key, column } = member;
  return (
    <>
      <Cell kind="key">
        {key ? <Key of={key} /> : <Via step={{ via: member.via ?? `[${member.index}]` }} />}
        {column && (
          <>
            , <Key of={column} />
          </>
        )}
      </Cell>
      <Cell>
        <AnyValue of={member} />
      </Cell>
      <Cell kind="number faint">{member.retained !== undefined && size(member.retained)}</Cell>
    </>
  );
}

function Members({ id, list }: { id: string; list: ListName }): JSX.Element | null {
  const first = useView<Shown>('show', { arg: id, list, ...pageOf(0) });
  const rows = first.result?.[list]?.length ?? 0;
  const hasMore = list === 'entries' && first.result?.more_entries;
  const length = rows + (first.result?.[`omitted_${list}`]?.rows ?? 0);
  if (!length) return null;

  function row(index: number, peek: Peek): ListRow | undefined {
    const { result, error } = peek<Shown>(viewPath('show', { arg: id, list, ...pageOf(index) }));
    const member = result?.[list]?.[index % PAGE_ROWS];
    return member
      ? { cells: <MemberCells member={member} isReferrer={list === 'referrers'} /> }
      : failedRow(error);
  }

  return (
    <>
      <h2>
        {TITLES[list]}{' '}
        <span class="faint">{hasMore ? `the first ${count(length)}` : count(length)}</span>
      </h2>
      <LongList
        label={TITLES[list]}
        length={length}
        mostRows={list === 'referrers' ? 8 : 16}
        row={row}
      />
    </>
  );
}

function WhyAlive({ id }: { id: string }): JSX.Element {
  return (
    <Loaded outcome={useView<Why>('why', { arg: id, limit: 5 })} quiet>
      {({ paths }) =>
        paths.length ? (
          paths.map(({ holder, path }, i) => (
            <details open={!i}>
              <summary>
                <Phrase text={holder} />
              </summary>
              <Path steps={path} />
            </details>
          ))
        ) : (
          <Empty>No root reaches it, so it is garbage.</Empty>
        )
      }
    </Loaded>
  );
}

function Body({ of, id }: { of: Shown; id: string }): JSX.Element {
  const retained = of.retained ?? 0;
  return (
    <>
      <h1>
        <span>
          <Qualified name={of.label ?? of.class ?? ''} /> <span class="id">{id}</span>
        </span>
      </h1>
      <p class="facts">
        Retains <b>{size(retained)}</b> ({share(of.share ?? 0)}), and takes {size(of.shallow)}{' '}
        itself
        {of.reachability !== 'strong' && <span class="tag">{of.reachability}</span>}
        {!id.startsWith('frame') && (
          <>
            {' · '}
            <ClassName name={of.class ?? ''} />
          </>
        )}
        {retained > of.shallow && (
          <>
            {' · '}
            <a href={href('dominators', { id })}>Its dominator tree</a>
          </>
        )}
      </p>
      {of.value !== undefined && <pre class="literal">{literal(of)}</pre>}
      <div class="columns uneven">
        <section>
          <Members id={id} list="entries" />
          <Members id={id} list="fields" />
          <Members id={id} list="referrers" />
        </section>
        <section>
          <h2>Why it is alive</h2>
          <WhyAlive id={id} />
          {retained > of.shallow && (
            <>
              <h2>What it keeps alive</h2>
              <Contents parts={of.contents ?? []} whole={retained} />
            </>
          )}
        </section>
      </div>
    </>
  );
}

export function OneObject({ id }: { id?: string }): JSX.Element {
  return (
    <Loaded outcome={useView<Shown>('show', { arg: id, limit: 10 })}>
      {(shown) =>
        shown.id ? (
          <Body of={shown} id={shown.id} />
        ) : (
          <h1>
            <span>
              {id} = <AnyValue of={shown} />
            </span>
          </h1>
        )
      }
    </Loaded>
  );
}
