import type { JSX } from 'preact';
import type { Collection, FaultyRoot, Root, ScannedFrame } from '../answers';
import { useSection } from '../data';
import { count, counted, place } from '../format';
import * as headlines from '../headlines';
import { Fold } from '../parts/Fold';
import { Listed, listOf } from '../parts/Listed';
import { Breakable, Qualified } from '../parts/Names';
import { Recorded } from '../parts/Recorded';
import { Loaded } from '../parts/Status';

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
        <td>
          <Breakable text={place(frame)} />
        </td>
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

function OneCollection({ of, index }: { of: Collection; index: number }): JSX.Element {
  const roots = of.threads.flatMap((thread) => thread.frames.flatMap(rootsOf));
  const faults = roots.filter(problem).length;
  const lead = of.afterwards
    ? 'Just after collection'
    : of.kind === 'check'
      ? 'Before collection'
      : 'Collection';
  return (
    <Fold
      name={`collection${index}`}
      startsOpen={!index || faults > 0}
      isRow
      summary={
        <>
          <b>
            {lead} {of.number}
          </b>
          <span class="faint">
            {!of.afterwards && `${of.kind}, `}at {(of.time_ns / 1e9).toFixed(6)} s
            {of.dropped > 0 && `; ${count(of.dropped)} frames and roots had no room`}
          </span>
          {faults > 0 && <span class="tag alert">{counted(faults, 'faulty root')}</span>}
          {!of.finished && <span class="tag alert">did not finish</span>}
        </>
      }
    >
      {of.threads.map((thread) => (
        <Listed list={listOf(thread, 'frames', 'fixed')} noun="frame">
          {(frames) => (
            <table class="plain frames">
              <caption>Thread {thread.name ?? thread.thread_id}</caption>
              {frames.map((frame) => (
                <Frame frame={frame} />
              ))}
            </table>
          )}
        </Listed>
      ))}
    </Fold>
  );
}

function OneRecording({ file }: { file: string }): JSX.Element {
  return (
    <Loaded outcome={useSection('roots', file)}>
      {(roots) => (
        <>
          <h1>{headlines.collections(roots)}</h1>
          {(['invalid', 'unfixed'] as const).map((kind) => (
            <Listed list={listOf(roots, kind, 'fixed')} noun={`${kind} root`} first={[10, kind]}>
              {(faults) => faults.map((root) => <Fault root={root} />)}
            </Listed>
          ))}
          <Listed list={listOf(roots, 'collections', 'main')} noun="collection">
            {(collections) =>
              collections.map((collection, i) => <OneCollection of={collection} index={i} />)
            }
          </Listed>
        </>
      )}
    </Loaded>
  );
}

export const Collections = (): JSX.Element => <Recorded section="roots" Body={OneRecording} />;
