import type { JSX } from 'preact';
import type { Shown } from '../answers';
import { useView } from '../data';
import { count, share, size } from '../format';
import { Contents } from '../parts/Bars';
import { Choice } from '../parts/Choice';
import { Bytes, Text } from '../parts/Data';
import { listOf } from '../parts/Listed';
import { Members } from '../parts/Members';
import { AnyValue, ClassName, Qualified } from '../parts/Names';
import { Loaded } from '../parts/Status';
import { WhyAlive } from '../parts/WhyAlive';
import { href, useParameters } from '../route';

function Entries({ of }: { of: Shown & { id: string } }): JSX.Element {
  const { order } = useParameters();
  const canSort = (of.entry_count ?? 0) > 1 || of.entries?.slice(1).some((entry) => entry.id);
  return (
    <>
      {canSort && (
        <p class="order">
          <Choice name="order" chosen={order} among={['in order', 'largest first']} />
        </p>
      )}
      <Members
        key={order}
        of={of}
        list="entries"
        sort={canSort && order ? 'retained' : undefined}
      />
    </>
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
        {of.shape && `, with the shape ${of.shape.map(count).join(' × ')}`}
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
      {of.value !== undefined && <Text id={id} />}
      <div class="columns uneven">
        <section>
          {of.data ? <Bytes of={{ ...of, id }} /> : <Entries of={{ ...of, id }} />}
          <Members of={{ ...of, id }} list="fields" />
          <Members of={{ ...of, id }} list="referrers" />
        </section>
        <section>
          <h2>Why it is alive</h2>
          <WhyAlive id={id} />
          {retained > of.shallow && (
            <>
              <h2>What it keeps alive</h2>
              <Contents parts={listOf(of, 'contents')} whole={retained} />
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
