import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Thread } from '../answers';
import { useSection } from '../data';
import { counted, size } from '../format';
import { Bar } from '../parts/Bars';
import { AnyValue, ObjectLink, Qualified } from '../parts/Names';
import { Empty, Loaded, Omitted } from '../parts/Status';

function Frames({ of }: { of: Thread }): JSX.Element {
  if (!of.frames.length) return <Empty>It has no frames.</Empty>;
  return (
    <table class="plain frames">
      {of.frames.map((frame) => (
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
  );
}

function OneThread(props: { thread: Thread; whole: number; startsOpen: boolean }): JSX.Element {
  const { thread } = props;
  const [isOpen, setOpen] = useState(props.startsOpen);
  return (
    <details class="fold" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="number wide">
          <Bar part={thread.retained / props.whole}>{size(thread.retained)}</Bar>
        </span>
        <b>{thread.name || thread.label}</b>
        {thread.count > 1 && <span class="tag">{counted(thread.count, 'thread')} alike</span>}
        {thread.out_of_memory && <span class="tag alert">ran out of memory</span>}
        <span class="faint">{thread.state}</span>
        <span class="id">
          <ObjectLink id={thread.id}>{thread.id}</ObjectLink>
        </span>
      </summary>
      {isOpen && <Frames of={thread} />}
    </details>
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
          {result.threads.map((thread, i) => (
            <OneThread thread={thread} whole={result.retained} startsOpen={!i} />
          ))}
          <Omitted of={result} noun="thread" />
        </>
      )}
    </Loaded>
  );
}
