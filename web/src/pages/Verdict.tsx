import type { JSX } from 'preact';
import type { Leaks, Suspect } from '../answers';
import { embedded, hasSection, useSection } from '../data';
import { share, size } from '../format';
import * as headlines from '../headlines';
import { OtherMemory } from '../parts/Findings';
import { Listed, listOf } from '../parts/Listed';
import { Overview } from '../parts/Overview';
import { Empty, Loaded } from '../parts/Status';
import { SuspectCard } from '../parts/SuspectCard';
import { href } from '../route';

function Amount({ of }: { of: Suspect }): JSX.Element {
  const { retained, off_heap: offHeap = 0 } = of;
  const isOffHeap = offHeap > retained / 100;
  return (
    <>
      <b>{size(isOffHeap ? retained + offHeap : retained)}</b> (
      {isOffHeap ? `${size(retained)} on the heap` : share(of.share)})
    </>
  );
}

function Body({ of }: { of: Leaks }): JSX.Element {
  return (
    <>
      <h1>{headlines.verdict(of)}</h1>
      {!hasSection('diff') && <Overview />}
      {!of.suspects.length && (
        <Empty>
          No one holder of the program’s own keeps {size(of.threshold)} or more. The{' '}
          <a href={href('memory')}>memory map</a> shows where it all is.
          {!hasSection('diff') && ' To find a slow leak, give two dumps.'}
        </Empty>
      )}
      <Listed list={listOf(of, 'suspects', 'main')} noun="suspect">
        {(suspects) =>
          suspects.map((suspect, i) => (
            <SuspectCard
              rank={i + 1}
              suspect={suspect}
              claim={(isJoint) => (
                <>
                  {isJoint ? 'hold' : 'holds'} <Amount of={suspect} />
                </>
              )}
            />
          ))
        }
      </Listed>
      <OtherMemory of={of} />
    </>
  );
}

export function Verdict(): JSX.Element {
  const leaks = useSection('leaks');
  if (hasSection('leaks')) return <Loaded outcome={leaks}>{(of) => <Body of={of} />}</Loaded>;
  return (
    <>
      <h1>What was recorded</h1>
      <Overview />
      {embedded.sources.length < 2 && (
        <Empty>It has no heap, references, allocations, calls or collections.</Empty>
      )}
    </>
  );
}
