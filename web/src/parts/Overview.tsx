// What the first page has under its headline: the file, what the dump shows by itself, a picture of
// the heap, and a line for each other thing that was found.
import type { JSX } from 'preact';
import type { Sections, Summary } from '../answers';
import { embedded, hasSection, sourcesOf, useSection } from '../data';
import { baseName, counted, size } from '../format';
import * as headlines from '../headlines';
import { href } from '../route';
import { Findings } from './Findings';
import { holderTree } from './holderTree';
import { layOutTreemap } from './layouts';
import { Loaded } from './Status';
import { Tiles } from './Tiles';

const PICTURE_HEIGHT = 150;

function Facts({ of }: { of: Summary }): JSX.Element {
  const time = of.written ?? of.recording?.started;
  const facts = [
    of.runtime,
    `${of.description}, ${size(of.file_bytes)}`,
    of.objects && counted(of.objects, 'object'),
    of.unreachable_bytes && `${size(of.unreachable_bytes)} of garbage`,
    of.settings?.heap_limit && `a limit of ${size(of.settings.heap_limit)}`,
    of.recording && `process ${of.recording.pid}`,
    time?.replace('T', ' ').replace('Z', ' UTC'),
  ];
  return <p class="facts">{facts.filter(Boolean).join(' · ')}</p>;
}

interface PointerProps<Name extends keyof Sections> {
  section: Name;
  page: string;
  headline: (result: Sections[Name]) => string;
}

function Pointer<Name extends keyof Sections>(
  props: PointerProps<Name> & { file: string },
): JSX.Element {
  const { result, error } = useSection(props.section, props.file);
  const isOfOther = props.file !== embedded.file;
  return (
    <li>
      <a href={href(props.page, { file: props.file })}>
        {result ? props.headline(result) : (error ?? '…')}
        {isOfOther && <span class="faint"> in {baseName(props.file)}</span>}
      </a>
    </li>
  );
}

function Pointers<Name extends keyof Sections>(props: PointerProps<Name>): JSX.Element {
  return (
    <>
      {sourcesOf(props.section).map(({ file }) => (
        <Pointer {...props} file={file} />
      ))}
    </>
  );
}

function Heap(): JSX.Element {
  return (
    <>
      <Loaded outcome={useSection('leaks')} quiet>
        {(leaks) => <Findings of={leaks} />}
      </Loaded>
      <Loaded outcome={useSection('holders')} quiet>
        {(holders) => (
          <figure class="picture" aria-label="The heap, by holder">
            <Tiles
              top={holderTree(holders)}
              layOut={layOutTreemap}
              height={PICTURE_HEIGHT}
              format={size}
              linkTo={({ at }) => ({ href: href('memory', { at }) })}
            />
          </figure>
        )}
      </Loaded>
    </>
  );
}

export function Overview(): JSX.Element {
  return (
    <>
      <Loaded outcome={useSection('summary')} quiet={hasSection('leaks')}>
        {(result) => <Facts of={result} />}
      </Loaded>
      {hasSection('leaks') && <Heap />}
      <ul class="findings">
        {hasSection('diff') && (
          <Pointers section="leaks" page="verdict" headline={headlines.lastDump} />
        )}
        <Pointers section="roots" page="collections" headline={headlines.collections} />
        <Pointers section="refs" page="references" headline={headlines.references} />
        <Pointers section="allocs" page="allocations" headline={headlines.allocations} />
        <Pointers section="trace" page="calls" headline={headlines.calls} />
      </ul>
    </>
  );
}
