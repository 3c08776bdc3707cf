import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Collection, FaultyRoot, Root, Roots, ScannedFrame } from '../answers';
import { useSection } from '../data';
import { count, counted, place } from '../format';
import { Qualified } from '../parts/Names';
import { Loaded } from '../parts/Status';

export function collectionsHeadline({ invalid, unfixed, collections }: Roots): string {
  const faults = invalid.length ? counted(invalid.length, 'invalid root') : 'No invalid roots';
  const left = unfixed.length ? `, and ${count(unfixed.length)} never fixed` : '';
  return `${faults}${left}; the recorder has ${counted(collections.length, 'collection')}`;
}

function storage({ register, offset, slot, variable }: Root): string {
  if (register) return `register ${register}`;
  return offset === undefined
    ? (variable ?? `slot ${slot}`)
    : `slot sp${offset < 0 ? '' : '+'}${offset}`;
}

const problem = (root: Root): string | undefined =>
  root.reason ??
  (root.object_moved_to &&
    `it was never fixed, though its object moved to ${root.object_moved_to}`);

const rootsOf = (frame: ScannedFrame): Root[] => [
  ...frame.invalid_registers,
  ...frame.invalid_slots,
  ...frame.registers,
  ...frame.slots,
];

function Fault({ root }: { root: FaultyRoot }): JSX.Element {
  return (
    <article class="card alert">
      <h2>
        <span class="rank">!</span>
        <span>
          At collection {root.collection}, <b>{storage(root)}</b> of <b>{place(root)}</b> had{' '}
          <code>{root.value}</code>: {problem(root)}.
        </span>
      </h2>
      {root.suspects?.map((suspect) => (
        <p>
          Suspect: <b>{place(suspect)}</b>, which was running in collection {suspect.collection}.
        </p>
      ))}
    </article>
  );
}

function Frame({ frame }: { frame: ScannedFrame }): JSX.Element {
  const roots = rootsOf(frame);
  return (
    <>
      <tr class={roots.length ? '' : 'faint'}>
        <td class="number faint">#{frame.depth}</td>
        <td>{place(frame)}</td>
      </tr>
      {roots.map((root) => (
        <tr class={problem(root) ? 'local alert' : 'local'}>
          <td />
          <td>
            <code class="via">{storage(root)}</code> {root.class && <Qualified name={root.class} />}{' '}
            <code>
              {root.value}
              {root.new_value && ` → ${root.new_value}`}
            </code>
            {root.base && <span class="faint"> derived from {root.base}</span>}
            {problem(root) && (
              <span class="tag alert">{root.reason ? 'invalid' : 'never fixed'}</span>
            )}
          </td>
        </tr>
      ))}
    </>
  );
}

function OneCollection({ of, isNewest }: { of: Collection; isNewest: boolean }): JSX.Element {
  const roots = of.threads.flatMap((thread) => thread.frames.flatMap(rootsOf));
  const faults = roots.filter(problem).length;
  const [isOpen, setOpen] = useState(isNewest || faults > 0);
  const lead = of.afterwards
    ? 'Just after collection'
    : of.kind === 'check'
      ? 'Before collection'
      : 'Collection';
  return (
    <details class="fold" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <b>
          {lead} {of.number}
        </b>
        <span class="faint">
          {!of.afterwards && `${of.kind}, `}at {(of.time_ns / 1e9).toFixed(6)} s
          {of.dropped > 0 && `; ${count(of.dropped)} frames and roots had no room`}
        </span>
        {faults > 0 && <span class="tag alert">{counted(faults, 'faulty root')}</span>}
        {!of.finished && <span class="tag alert">did not finish</span>}
      </summary>
      {isOpen &&
        of.threads.map((thread) => (
          <table class="plain frames">
            <caption>
              Thread {thread.name ?? thread.thread_id}
              {thread.omitted_frames && (
                <span class="faint">, without {counted(thread.omitted_frames.rows, 'frame')}</span>
              )}
            </caption>
            {thread.frames.map((frame) => (
              <Frame frame={frame} />
            ))}
          </table>
        ))}
    </details>
  );
}

export function Collections(): JSX.Element {
  return (
    <Loaded outcome={useSection('roots')}>
      {(roots) => (
        <>
          <h1>{collectionsHeadline(roots)}</h1>
          {[...roots.invalid, ...roots.unfixed].slice(0, 20).map((root) => (
            <Fault root={root} />
          ))}
          {roots.collections.map((collection, i) => (
            <OneCollection of={collection} isNewest={!i} />
          ))}
        </>
      )}
    </Loaded>
  );
}
