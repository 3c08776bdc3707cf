import type { JSX } from 'preact';
import type { Place } from '../answers';
import { counted, place } from '../format';
import { adjust, useParameters } from '../route';
import { type List, Listed } from './Listed';
import { Breakable } from './Names';

const FIRST_FRAMES = 12;

/** The interpreter's own frames are left out at first, unless those are all. */
export function Stack({ frames, name }: { frames: List<Place>; name: string }): JSX.Element {
  const own = frames.rows.filter((frame) => !frame.runtime);
  const showsAll = useParameters()[`runtime.${name}`] || !own.length;
  const rows = showsAll ? frames.rows : own;
  return (
    <>
      <Listed list={{ ...frames, rows, isFixed: true }} noun="frame" first={[FIRST_FRAMES, name]}>
        {(rows) => (
          <ol class="stack">
            {rows.map((frame) => (
              <li>
                <Breakable text={place(frame)} />
              </li>
            ))}
          </ol>
        )}
      </Listed>
      {rows.length < frames.rows.length && (
        <p class="cut">
          {counted(frames.rows.length - rows.length, 'frame')} of the runtime’s own
          <button class="button" onClick={() => adjust({ [`runtime.${name}`]: 1 })}>
            Show
          </button>
        </p>
      )}
    </>
  );
}
