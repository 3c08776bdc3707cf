// An object's entries, fields or referrers, a page at a time.
import type { JSX } from 'preact';
import type { ListName, Member, Named, Shown } from '../answers';
import { type Peek, usePeek, viewPath } from '../data';
import { count, size } from '../format';
import { adjust, useParameters } from '../route';
import { lengthOf, listOf } from './Listed';
import { Cell, failedRow, type ListRow, LongList, PAGE_ROWS, pageOf } from './LongList';
import { AnyValue } from './Names';
import { Via } from './Path';
import { Loaded } from './Status';
import { referenceLabel, Tick } from './Tick';

const TITLES = { entries: 'Entries', fields: 'Fields', referrers: 'Referred to by' };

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
        {key ? (
          <AnyValue of={key} isBrief />
        ) : (
          <Via step={{ via: member.via ?? `[${member.index}]` }} />
        )}
        {column && (
          <>
            , <AnyValue of={column} isBrief />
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

function MemberTick({
  member,
  list,
  of,
}: {
  member: Member;
  list: ListName;
  of: Named;
}): JSX.Element {
  const via = `[${member.index}]`;
  const [what, label] = {
    entries: [of.id + via, referenceLabel(of, { via })],
    fields: [`${of.id}->${member.id}`, referenceLabel(of, member)],
    referrers: [`${member.id ?? 'root'}->${of.id}`, referenceLabel(member, member)],
  }[list] as [string, string];
  return (
    <Cell kind="ticking">
      <Tick what={member.id && what} label={label} />
    </Cell>
  );
}

interface MembersProps {
  of: Named & { id: string };
  list: ListName;
  sort?: 'retained';
}

export function Members({ of, list, sort }: MembersProps): JSX.Element {
  const { id } = of;
  const pathTo = (index: number): string =>
    viewPath('show', { arg: id, list, sort, ...pageOf(index) });
  const parameters = useParameters();
  // A collection that keeps no count is known only as far as it has been walked.
  const walked = (!sort && Number(parameters[`walked.${list}`])) || PAGE_ROWS;

  function row(index: number, peek: Peek): ListRow | undefined {
    const { result, error } = peek<Shown>(pathTo(index));
    const member = result?.[list]?.[index % PAGE_ROWS];
    if (member)
      return {
        cells: (
          <>
            <MemberTick {...{ member, list, of }} />
            <MemberCells member={member} isReferrer={list === 'referrers'} />
          </>
        ),
      };
    return failedRow(error ?? (result && 'the dump lacks this one'));
  }

  return (
    <Loaded outcome={usePeek()<Shown>(pathTo(walked - 1))} quiet>
      {(last) => {
        const page = listOf(last, list);
        const length = page.rows.length
          ? pageOf(walked - 1).from + lengthOf(page)
          : (walked > PAGE_ROWS && last.entry_count) || 0;
        return (
          length > 0 && (
            <>
              <h2>
                {TITLES[list]}{' '}
                <span class="faint">
                  {page.hasMore && 'the first '}
                  {count(length)}
                </span>
              </h2>
              <LongList
                label={TITLES[list]}
                name={sort ?? list}
                length={length}
                mostRows={list === 'referrers' ? 8 : 16}
                row={row}
              />
              {page.hasMore && (
                <p class="cut">
                  There are more, which the collection does not count
                  <button
                    class="button"
                    onClick={() => adjust({ [`walked.${list}`]: length * 100 })}
                  >
                    Show more
                  </button>
                </p>
              )}
              {last.incomplete && <p class="cut">The dump may lack some of its entries.</p>}
            </>
          )
        );
      }}
    </Loaded>
  );
}
