import type { JSX } from 'preact';
import type { Leaks, Sections, Summary } from '../answers';
import { embedded, hasSection, useSection } from '../data';
import { count, counted, share, size } from '../format';
import { Empty, Loaded, Omitted } from '../parts/Status';
import { SuspectCard } from '../parts/SuspectCard';
import { href } from '../route';
import { allocationsHeadline } from './Allocations';
import { callsHeadline } from './Calls';
import { collectionsHeadline } from './Collections';
import { growthHeadline } from './Growth';
import { referencesHeadline } from './References';

function Facts({ of }: { of: Summary }): JSX.Element {
  const time = of.written ?? of.recording?.started;
  const facts = [
    of.runtime,
    `${of.description}, ${size(of.file_bytes)}`,
    of.objects && counted(of.objects, 'object'),
    of.unreachable_bytes && `${size(of.unreachable_bytes)} of garbage`,
    of.recording && `process ${of.recording.pid}`,
    time?.replace('T', ' ').replace('Z', ' UTC'),
  ];
  return <p class="facts">{facts.filter(Boolean).join(' · ')}</p>;
}

function Suspects({ of }: { of: Leaks }): JSX.Element {
  if (!of.suspects.length)
    return (
      <Empty>
        No one holder of the program’s own keeps {size(of.threshold)} or more. The{' '}
        <a href={href('memory')}>memory map</a> shows where it all is. To find a slow leak, make a
        report of two dumps.
      </Empty>
    );
  return (
    <>
      <div class="shares" aria-hidden="true">
        {of.suspects.map((suspect, i) => (
          <span style={{ width: `${suspect.share * 100}%` }}>
            {suspect.share > 0.02 && <b>{i + 1}</b>} {suspect.share > 0.1 && size(suspect.retained)}
          </span>
        ))}
      </div>
      {of.suspects.map((suspect, i) => (
        <SuspectCard
          rank={i + 1}
          suspect={suspect}
          claim={
            <>
              holds <b>{size(suspect.retained)}</b> ({share(suspect.share)})
            </>
          }
        />
      ))}
      <Omitted of={of} noun="suspect" />
    </>
  );
}

interface FindingProps<Name extends keyof Sections> {
  section: Name;
  page: string;
  headline: (result: Sections[Name]) => string;
}

function Finding<Name extends keyof Sections>({
  section,
  page,
  headline,
}: FindingProps<Name>): JSX.Element | null {
  const { result, error } = useSection(section);
  if (!hasSection(section)) return null;
  return (
    <li>
      <a href={href(page)}>{result ? headline(result) : (error ?? '…')}</a>
    </li>
  );
}

export function Verdict(): JSX.Element {
  const summary = useSection('summary');
  const leaks = useSection('leaks');
  const suspects = leaks.result && leaks.result.suspects.length + (leaks.result.omitted?.rows ?? 0);
  const hasMore = Object.keys(embedded.sections).length > 1;
  return (
    <>
      <h1>
        {leaks.result
          ? `${suspects ? count(suspects) : 'No'} suspect${suspects === 1 ? '' : 's'} in ${size(leaks.result.bytes)} of reachable memory`
          : hasSection('leaks')
            ? 'Verdict'
            : 'What was recorded'}
      </h1>
      <Loaded outcome={summary} quiet={hasSection('leaks')}>
        {(result) => <Facts of={result} />}
      </Loaded>
      <ul class="findings">
        <Finding section="diff" page="growth" headline={growthHeadline} />
        <Finding section="roots" page="collections" headline={collectionsHeadline} />
        <Finding section="refs" page="references" headline={referencesHeadline} />
        <Finding section="allocs" page="allocations" headline={allocationsHeadline} />
        <Finding section="trace" page="calls" headline={callsHeadline} />
      </ul>
      {hasSection('leaks') && (
        <Loaded outcome={leaks}>{(result) => <Suspects of={result} />}</Loaded>
      )}
      {!hasMore && <Empty>It has no heap, references, allocations, calls or collections.</Empty>}
    </>
  );
}
