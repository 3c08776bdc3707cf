import type { ComponentChildren, JSX } from 'preact';
import type { Holding, Suspect } from '../answers';
import { embedded } from '../data';
import { place, size } from '../format';
import { href } from '../route';
import { Bar, Contents } from './Bars';
import { offHeapKinds } from './Findings';
import { Fold } from './Fold';
import { Listed, listOf } from './Listed';
import { Breakable, ObjectLink, Phrase } from './Names';
import { Path } from './Path';

const FIRST_PARTS = 4;

function Owner({ of, id }: { of: Holding; id: Suspect['id'] }): JSX.Element {
  return (
    <b>
      <ObjectLink id={id}>
        <Phrase text={of.holder} />
      </ObjectLink>
    </b>
  );
}

function Parts({ of, rank }: { of: Suspect; rank: number }): JSX.Element | null {
  const parts = listOf(of, 'parts', 'fixed');
  if (parts.rows.every((part) => part.id === of.id) && !parts.omitted) return null;
  return (
    <section>
      <h3>Where it lies</h3>
      <Listed list={parts} noun="part" first={[FIRST_PARTS, `parts${rank}`]}>
        {(rows) => (
          <table class="plain" aria-label="Its parts">
            {rows.map((part) => (
              <tr>
                <td class="number wide">
                  <Bar part={part.bytes / (of.retained + (of.off_heap ?? 0))}>
                    {size(part.bytes)}
                  </Bar>
                </td>
                <td>
                  <ObjectLink id={part.id}>
                    <Breakable text={part.description ?? part.class ?? ''} />
                  </ObjectLink>
                  , at <Phrase text={part.via?.replace(/^[ >-]+/, '') ?? part.holder} />
                </td>
              </tr>
            ))}
          </table>
        )}
      </Listed>
    </section>
  );
}

/** It is for a shell, to which the `$` of a nested class means something. */
function watchCommand({ fields, reads }: NonNullable<Suspect['watch']>): string {
  const list = fields.join(',');
  const word = /^[\w.,]+$/.test(list) ? list : `'${list.replaceAll("'", "'\\''")}'`;
  return `holdfast record --watch ${word} -p PID --for 30s -o adds.hfr${reads ? ' --reads' : ''}`;
}

function Remarks({ of, rank }: { of: Suspect; rank: number }): JSX.Element | null {
  const remarks = Object.entries({
    'Off the heap': !!of.off_heap && `${offHeapKinds(of)}.`,
    Jointly:
      of.freed_by_one !== undefined &&
      `Letting go of one alone frees at most ${size(of.freed_by_one)} of this.`,
    Also:
      of.other_holders.some((other) => !other.joint) &&
      'It has other holders, so letting go of it is not enough; empty or close it.',
    Weakly: !!of.weakly_held && `It holds ${size(of.weakly_held)} more, softly or weakly.`,
    Each: of.each,
    Why: of.cause && `${of.cause.why} ${of.cause.evidence ?? ''}`,
    Fix: of.cause?.fix,
    'Who adds': rank === 1 && of.watch && `\`${watchCommand(of.watch)}\``,
  }).filter(([, text]) => text);
  return remarks.length ? (
    <dl class="cause">
      {remarks.map(([title, text]) => (
        <>
          <dt>{title}</dt>
          <dd>
            <Phrase text={`${text}`} />
          </dd>
        </>
      ))}
    </dl>
  ) : null;
}

function Paths({ of, rank }: { of: Suspect; rank: number }): JSX.Element {
  return (
    <section>
      <h3>Path from a root</h3>
      {of.path.length ? <Path of={of} /> : <p class="note">The dump records none.</p>}
      <Listed list={listOf(of, 'other_holders', 'fixed')} noun="holder">
        {(others) =>
          others.map((other, i) => (
            <Fold
              name={`holder${rank}.${i}`}
              startsOpen={other.joint && !i}
              summary={
                <Phrase text={`${other.joint ? 'Jointly' : 'Also'} held by ${other.holder}`} />
              }
            >
              <Path of={other} />
            </Fold>
          ))
        }
      </Listed>
      {of.more_holders && (
        <p class="cut">
          There are more holders
          {embedded.explorer ? (
            <a class="button" href={href('object', { id: of.id ?? '', 'limit.why': 20 })}>
              Show more
            </a>
          ) : (
            ', which holdfast why gives'
          )}
        </p>
      )}
    </section>
  );
}

interface SuspectCardProps {
  rank: number;
  suspect: Suspect;
  /** The sentence's verb and amount, for one owner or for several. */
  claim: (isJoint: boolean) => ComponentChildren;
  /** Before its contents. */
  aside?: ComponentChildren;
}

export function SuspectCard({ rank, suspect, claim, aside }: SuspectCardProps): JSX.Element {
  const owners = suspect.other_holders.filter((other) => other.joint);
  return (
    <article class="card">
      <h2>
        <span class="rank">{rank}</span>
        <span>
          <Owner of={suspect} id={suspect.id} />
          {owners.map((owner, i) => (
            <>
              {i + 1 < owners.length ? ', ' : ' and '}
              <Owner of={owner} id={owner.path.at(-1)?.id} />
            </>
          ))}
          {owners.length ? ' together ' : ' '}
          {claim(owners.length > 0)}
          {suspect.description && suspect.description !== suspect.holder && (
            <Breakable text={`: ${suspect.description}`} />
          )}
          .
        </span>
      </h2>
      <Remarks of={suspect} rank={rank} />
      <Parts of={suspect} rank={rank} />
      <div class="columns uneven">
        <Paths of={suspect} rank={rank} />
        <section>
          {aside}
          <h3>The largest classes in it</h3>
          <Contents parts={listOf(suspect, 'contents', 'fixed')} whole={suspect.retained} />
          {suspect.allocations?.map((site) => (
            <p class="note">
              {size(site.bytes)} was allocated in <Breakable text={place(site)} />
            </p>
          ))}
        </section>
      </div>
    </article>
  );
}
