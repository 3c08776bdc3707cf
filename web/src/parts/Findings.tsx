// What a dump shows apart from its suspects.
import type { ComponentChildren, JSX } from 'preact';
import type { Crowd, CrowdObjects, Leaks, OffHeap } from '../answers';
import { hasSection } from '../data';
import { count, share, shortName, size } from '../format';
import { href } from '../route';
import { Breakable, ObjectLink, Phrase } from './Names';

export const offHeapKinds = ({ off_heap_kinds: kinds = [] }: OffHeap): string =>
  kinds
    .map(
      (kind) =>
        `${kind.estimated ? 'an estimated ' : ''}${size(kind.bytes)} in ${kind.description}`,
    )
    .join(', ');

function Finding(props: {
  title: string;
  isAlert?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <p class={props.isAlert ? 'notice alert finding' : 'notice finding'}>
      <b>{props.title}:</b> {props.children}
    </p>
  );
}

function OutOfMemory({ of }: { of: NonNullable<Leaks['out_of_memory']> }): JSX.Element {
  return (
    <Finding title="Out of memory" isAlert>
      {of.id ? (
        <>
          the program ran out of {of.description} earlier (
          <ObjectLink id={of.id}>{of.id}</ObjectLink>)
        </>
      ) : (
        <>
          {of.thread} ran out of {of.description}
          {of.location && <Breakable text={` in ${of.location}`} />}
        </>
      )}
      . {of.evidence} {!of.id && hasSection('threads') && <a href={href('threads')}>Its stack</a>}
    </Finding>
  );
}

function Objects({ of }: { of: CrowdObjects }): JSX.Element {
  return (
    <>
      {of.count > 1 ? count(of.count) : of.field ? 'the' : 'one'}{' '}
      <ObjectLink id={of.id}>{shortName(of.class)}</ObjectLink>
      {of.field && <Breakable text={`${of.count > 1 ? ', such as that' : ''} in ${of.field}`} />}
    </>
  );
}

function Waiting({ of }: { of: Crowd }): JSX.Element {
  return (
    <Finding title="Threads">
      {count(of.count)} {of.virtual && 'virtual '}
      {of.thread}{' '}
      <Breakable text={of.idle ? 'are idle, and wait for work' : `wait in ${of.location}`} />
      {of.blockers && !of.idle && (
        <>
          , on <Objects of={of.blockers} />
        </>
      )}
      {of.pools && (
        <>
          . They belong to <Objects of={of.pools} />
        </>
      )}
      {of.idle && of.open_pools > 1 && `, ${count(of.open_pools)} of which were never shut down`}.
    </Finding>
  );
}

function Garbage({ of }: { of: NonNullable<Leaks['garbage']> }): JSX.Element {
  const classes = of.classes.map((row) => `${size(row.bytes)} in ${count(row.count)} ${row.class}`);
  return (
    <Finding title="Garbage">
      {size(of.bytes)} ({share(of.share)} of the dump) is unreachable, such as{' '}
      <Breakable text={classes.join(', ')} />.{' '}
      {of.holder
        ? `Much of it is held by ${of.holder}.`
        : 'A collection would free it; if this dump was taken after one, something that it does not record holds it.'}
    </Finding>
  );
}

/** These come before the suspects. */
export function Findings({ of }: { of: Leaks }): JSX.Element {
  return (
    <>
      {of.out_of_memory && <OutOfMemory of={of.out_of_memory} />}
      {of.waiting_threads?.map((crowd) => (
        <Waiting of={crowd} />
      ))}
      {of.garbage && <Garbage of={of.garbage} />}
      {!!of.unexplained_bytes && (
        <Finding title="Outside the dump">
          {size(of.unexplained_bytes)} of the process is not explained by this dump. It had{' '}
          {size(of.resident_bytes ?? 0)} resident
          {!!of.committed_heap_bytes &&
            `, with ${size(of.committed_heap_bytes)} committed to its heap`}
          . The rest is the runtime’s own or native code’s.
        </Finding>
      )}
    </>
  );
}

/** And these after them. */
export function OtherMemory({ of }: { of: Leaks }): JSX.Element {
  const weak = of.weakly_held;
  return (
    <>
      {weak && (
        <p>
          {size(weak.bytes)} is held only softly or weakly, so the collector can free it.{' '}
          {weak.holder && <Phrase text={`Most of that is under ${weak.holder}.`} />}
        </p>
      )}
      {!!of.off_heap && <p class="note">Off the heap, in all: {offHeapKinds(of)}.</p>}
    </>
  );
}
