import type { JSX } from 'preact';
import type { Thread } from '../answers';
import { useSection } from '../data';
import { counted, size } from '../format';
import { Bar } from '../parts/Bars';
import { Fold } from '../parts/Fold';
import { Listed, listOf } from '../parts/Listed';
import { AnyValue, ObjectLink, Qualified } from '../parts/Names';
import { Empty, Loaded } from '../parts/Status';

function Frames({ of }: { of: Thread }): JSX.Element {
  if (!of.frames.length) return <Empty>It has no frames.</Empty>;
  return (
    <Listed list={listOf(of, 'frames', 'fixed')} noun="frame">
      {(frames) => (
        <table class="plain frames">
          {frames.map((frame) => (
            <>
              <tr class={frame.locals.length ? '' : 'faint'}>
                <td class="number wide">{frame.retained ? size(frame.retained) : ''}</td>
                <td>
                  <Qualified name={frame.label} />
                </td>
              </tr>
              {frame.locals.map((local) => (
                <tr class="local">
                  <td class="number wide faint">{size(local.retained ?? 0)}</td>
                  <td>
                    <code class="via">{local.variable ?? 'local'}</code> <AnyValue of={local} />
                    {local.shared && <span class="tag">shared</span>}
                  </td>
                </tr>
              ))}
            </>
          ))}
        </table>
      )}
    </Listed>
  );
}

function OneThread(props: { thread: Thread; whole: number; rank: number }): JSX.Element {
  const { thread, rank } = props;
  return (
    <Fold
      name={`thread${rank}`}
      startsOpen={!rank}
      isRow
      summary={
        <>
          <span class="number wide">
            <Bar part={thread.retained / props.whole}>{size(thread.retained)}</Bar>
          </span>
          <b class="text">{thread.name || thread.label}</b>
          {thread.count > 1 && <span class="tag">{counted(thread.count, 'thread')} alike</span>}
          {thread.out_of_memory && <span class="tag alert">ran out of memory</span>}
          <span class="faint">{thread.state}</span>
          <span class="id">
            <ObjectLink id={thread.id}>{thread.id}</ObjectLink>
          </span>
        </>
      }
    >
      <Frames of={thread} />
    </Fold>
  );
}

export function Threads(): JSX.Element {
  return (
    <Loaded outcome={useSection('threads')}>
      {(result) => (
        <>
          <h1>
            {counted(result.count, 'thread')}, retaining {size(result.retained)}
          </h1>
          <Listed list={listOf(result, 'threads', 'main')} noun="thread">
            {(threads) =>
              threads.map((thread, i) => (
                <OneThread thread={thread} whole={result.retained} rank={i} />
              ))
            }
          </Listed>
        </>
      )}
    </Loaded>
  );
}
