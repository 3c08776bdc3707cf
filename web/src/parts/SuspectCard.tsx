import type { ComponentChildren, JSX } from 'preact';
import type { Suspect } from '../answers';
import { place, size } from '../format';
import { Contents } from './Bars';
import { ObjectLink, Phrase } from './Names';
import { Path } from './Path';

interface SuspectCardProps {
  rank: number;
  suspect: Suspect;
  /** The sentence's verb and amount. */
  claim: ComponentChildren;
  /** In place of its contents. */
  aside?: ComponentChildren;
}

export function SuspectCard({ rank, suspect, claim, aside }: SuspectCardProps): JSX.Element {
  const { cause } = suspect;
  const owners = suspect.other_holders.filter((other) => other.joint);
  return (
    <article class="card">
      <h2>
        <span class="rank">{rank}</span>
        <span>
          <b>
            <ObjectLink id={suspect.id}>
              <Phrase text={suspect.holder} />
            </ObjectLink>
          </b>
          {owners.map((owner, i) => (
            <>
              {i ? ' and ' : ', together with '}
              <b>
                <Phrase text={owner.holder} />
              </b>
            </>
          ))}
          {owners.length ? ', ' : ' '}
          {claim}
          {suspect.description && `: ${suspect.description}`}
          {suspect.off_heap ? `, and ${size(suspect.off_heap)} outside the heap.` : '.'}
        </span>
      </h2>
      {cause && (
        <dl class="cause">
          <dt>Why</dt>
          <dd>
            {cause.why} {cause.evidence}
          </dd>
          <dt>Fix</dt>
          <dd>{cause.fix}</dd>
        </dl>
      )}
      <div class="columns uneven">
        <section>
          <h3>Path from a root</h3>
          <Path steps={suspect.path} />
          {suspect.other_holders.map((other) => (
            <details>
              <summary>
                Also held by <Phrase text={other.holder} />
              </summary>
              <Path steps={other.path} />
            </details>
          ))}
        </section>
        <section>
          {aside ?? (
            <>
              <h3>What it keeps alive</h3>
              <Contents parts={suspect.contents} whole={suspect.retained} />
            </>
          )}
          {suspect.allocations?.map((site) => (
            <p class="note">
              {size(site.bytes)} was allocated in {place(site)}
            </p>
          ))}
        </section>
      </div>
    </article>
  );
}
