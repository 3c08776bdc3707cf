// What would be freed if the program let go of all that is ticked.
import type { JSX } from 'preact';
import type { Frees as FreesAnswer } from '../answers';
import { type Outcome, useView } from '../data';
import { count, counted, share, size } from '../format';
import { Contents } from '../parts/Bars';
import { offHeapKinds } from '../parts/Findings';
import { Fold } from '../parts/Fold';
import { Listed, listOf } from '../parts/Listed';
import { Breakable, Phrase } from '../parts/Names';
import { Path } from '../parts/Path';
import { Empty, Loaded } from '../parts/Status';
import { setTicked, Tick, type Ticked, useTicked } from '../parts/Tick';
import { href } from '../route';

const useFrees = (ticked: Ticked[]): Outcome<FreesAnswer> =>
  useView('frees', { arg: ticked.map(({ what }) => what), limit: 10 });

function Figure({ of }: { of: FreesAnswer }): JSX.Element {
  return (
    <>
      would free <b>{size(of.bytes)}</b> ({share(of.share)}) in {counted(of.objects, 'object')}
      {!!of.off_heap && `, and ${size(of.off_heap)} off the heap`}.
    </>
  );
}

function Summed({ ticked }: { ticked: Ticked[] }): JSX.Element {
  return (
    <aside class="tray" aria-label="What would be freed" aria-live="polite">
      <span>
        Letting go of{' '}
        {ticked.length > 1 ? (
          `these ${count(ticked.length)}`
        ) : (
          <Breakable text={ticked[0]?.label ?? ''} />
        )}
      </span>
      <Loaded outcome={useFrees(ticked)} quiet>
        {(frees) => (
          <span>
            <Figure of={frees} />
          </span>
        )}
      </Loaded>
      <a href={href('frees')}>Details</a>
      <button class="button" onClick={() => setTicked([])}>
        Clear
      </button>
    </aside>
  );
}

/** It stays in sight on every other page while anything is ticked. */
export function Tray(): JSX.Element | null {
  const ticked = useTicked();
  return ticked.length ? <Summed ticked={ticked} /> : null;
}

function StillHeld({ of }: { of: FreesAnswer }): JSX.Element {
  return (
    <section>
      <h2>What would stay: {size(of.still_held_bytes)}</h2>
      <Listed list={listOf(of, 'still_held', 'fixed')} noun="class">
        {(rows) =>
          rows.map((row, i) => (
            <Fold
              name={`stays${i}`}
              startsOpen={!i}
              summary={
                <Phrase
                  text={`${size(row.retained)} in ${count(row.count)} ${row.class}${row.holder ? `, held by ${row.holder}` : ''}`}
                />
              }
            >
              <Path of={{ path: row.path ?? [] }} />
            </Fold>
          ))
        }
      </Listed>
    </section>
  );
}

function Result({ ticked }: { ticked: Ticked[] }): JSX.Element {
  return (
    <Loaded outcome={useFrees(ticked)}>
      {(frees) => (
        <>
          <p class="claim" role="status">
            Letting go of {ticked.length > 1 ? 'all these' : 'that'} <Figure of={frees} />
          </p>
          {!!frees.off_heap && <p class="note">Off the heap: {offHeapKinds(frees)}.</p>}
          {frees.weakly_held > 0 && (
            <p class="note">The collector can free {size(frees.weakly_held)} of that already.</p>
          )}
          {frees.softly_kept > 0 && (
            <p class="note">
              Soft references would keep {size(frees.softly_kept)} of that until memory runs short.
            </p>
          )}
          <div class="columns">
            {frees.bytes > 0 && (
              <section>
                <h2>What would be freed</h2>
                <Contents parts={listOf(frees, 'classes', 'main')} whole={frees.bytes} />
              </section>
            )}
            {frees.still_held.length > 0 && <StillHeld of={frees} />}
          </div>
        </>
      )}
    </Loaded>
  );
}

export function Frees(): JSX.Element {
  const ticked = useTicked();
  function add(event: Event): void {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    const what = String(new FormData(form).get('what')).trim();
    if (what) setTicked([...ticked.filter((each) => each.what !== what), { what, label: what }]);
    form.reset();
  }
  return (
    <>
      <h1>What if the program let go?</h1>
      <form class="tools" onSubmit={add}>
        <input name="what" aria-label="What to let go of" placeholder="Class.field, class or id" />
        <button class="button">Add</button>
      </form>
      {ticked.map((each) => (
        <label class="ticked" key={each.what}>
          <Tick {...each} />
          <Breakable text={each.label} />
        </label>
      ))}
      {ticked.length ? (
        <Result ticked={ticked} />
      ) : (
        <Empty>Tick references or objects on any page, or name one here.</Empty>
      )}
    </>
  );
}
