// A list of any length, of which only the rows in sight exist. It is one stop for the Tab key, and
// the arrows move inside it.
import type { ComponentChildren, JSX } from 'preact';
import { useContext, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Peek, usePeek } from '../data';
import { currentRoute, remember, RouteContext } from '../route';

const ROW_HEIGHT = 24;

/** Browsers cap an element's height. Past this, the scroll bar is to scale. */
const TALLEST = 4_000_000;

export interface ListRow {
  cells: ComponentChildren;
  level?: number;
  expanded?: boolean;
}

interface LongListProps {
  label: string;
  /** What the address calls its place. */
  name: string;
  length: number;
  mostRows: number;
  role?: 'grid' | 'treegrid';
  heading?: ComponentChildren;
  /** Nothing, while it is on its way. */
  row: (index: number, peek: Peek) => ListRow | undefined;
  /** For the keys that it has no use for itself. Returns the row to go to, if it took the key. */
  onKey?: (key: string, index: number) => number | undefined;
}

/** In pixels from the top, and the row that the keys act on. */
function placeIn(parameter: string): { offset: number; active: number } {
  const [offset, active] = currentRoute().parameters[parameter]?.split('_').map(Number) ?? [];
  return { offset: offset || 0, active: active || 0 };
}

export function LongList(props: LongListProps): JSX.Element {
  const { length, mostRows } = props;
  const peek = usePeek(true);
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  const parameter = `place.${props.name}`;
  const [wanted, setWanted] = useState(() => placeIn(parameter));
  const [isCut, setCut] = useState(false);
  const [isTouched, touch] = useState(false);
  const placed = useRef(0);
  useLayoutEffect(() => setWanted(placeIn(parameter)), [useContext(RouteContext).visit]);

  // What is wanted stays so while it is out of reach, since a tree grows as its answers come.
  const height = Math.min(length, mostRows) * ROW_HEIGHT;
  const furthest = length * ROW_HEIGHT - height;
  const scale = Math.max(1, furthest / (TALLEST - height));
  const clamp = (offset: number): number => Math.max(0, Math.min(offset, furthest));
  const offset = clamp(wanted.offset);
  const active = Math.min(
    Math.max(wanted.active, Math.ceil(offset / ROW_HEIGHT)),
    Math.floor((offset + height) / ROW_HEIGHT) - 1,
  );

  function moveTo(to: number, row = active): void {
    const place = { offset: Math.round(clamp(to)), active: row };
    setWanted(place);
    remember({ [parameter]: place.offset || row ? `${place.offset}_${row}` : '' });
  }

  useLayoutEffect(() => {
    if (!box.current || Math.abs(placed.current * scale - offset) < 1) return;
    box.current.scrollTop = offset / scale;
    placed.current = box.current.scrollTop;
  }, [offset, scale]);

  function onScroll(): void {
    const top = box.current?.scrollTop ?? 0;
    if (top !== placed.current) moveTo((placed.current = top) * scale);
  }

  // To scale, a turn of the wheel would skip rows.
  function onWheel(event: WheelEvent): void {
    const to = offset + event.deltaY * (event.deltaMode ? ROW_HEIGHT : 1);
    if (scale === 1 || clamp(to) === offset) return;
    event.preventDefault();
    moveTo(to);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.altKey || event.metaKey) return;
    const steps: Record<string, number> = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -mostRows,
      PageDown: mostRows,
      Home: -length,
      End: length,
    };
    const step = steps[event.key];
    const to = step
      ? Math.max(0, Math.min(active + step, length - 1))
      : props.onKey?.(event.key, active);
    const tick =
      event.key === ' ' && document.getElementById(`${id}-${active}`)?.querySelector('input');
    if (tick) {
      event.preventDefault();
      tick.click();
    }
    if (event.key === 'Enter')
      [...(document.getElementById(`${id}-${active}`)?.querySelectorAll('a') ?? [])].pop()?.click();
    if (to === undefined) return;
    event.preventDefault();
    moveTo(Math.max(Math.min(offset, to * ROW_HEIGHT), (to + 1) * ROW_HEIGHT - height), to);
  }

  useLayoutEffect(() => {
    box.current?.querySelectorAll<HTMLElement>('a, input').forEach((each) => (each.tabIndex = -1));
    const cells = document.getElementById(`${id}-${active}`)?.children ?? [];
    setCut([...cells].some((cell) => cell.scrollWidth > cell.clientWidth));
  });

  const first = Math.floor(offset / ROW_HEIGHT);
  const indexes = Array.from(
    { length: Math.min(mostRows + 1, length - first) },
    (_, i) => first + i,
  );
  return (
    <div class="long-list">
      {props.heading && <div class="row heading">{props.heading}</div>}
      <div
        ref={box}
        role={props.role ?? 'grid'}
        aria-label={props.label}
        aria-rowcount={length}
        aria-activedescendant={`${id}-${active}`}
        tabIndex={0}
        onFocusIn={() => touch(true)}
        style={{ height: `${height}px` }}
        {...{ onScroll, onWheel, onKeyDown }}
      >
        <div style={{ height: `${height + furthest / scale}px` }}>
          <div class="window" style={{ height: `${height}px` }}>
            <div style={{ marginTop: `${first * ROW_HEIGHT - offset}px` }}>
              {indexes.map((index) => {
                const row = props.row(index, peek);
                return (
                  <div
                    key={index}
                    id={`${id}-${index}`}
                    role="row"
                    class={row ? 'row' : 'row absent'}
                    aria-rowindex={index + 1}
                    aria-selected={index === active}
                    aria-level={row?.level}
                    aria-expanded={row?.expanded}
                    onMouseDown={() => moveTo(offset, index)}
                  >
                    {row?.cells}
                  </div>
                );
              })}
            </div>
          </div>
        </div>
      </div>
      {isCut && isTouched && (
        <p class="in-full" aria-hidden="true">
          {props.row(active, peek)?.cells}
        </p>
      )}
    </div>
  );
}

export function Cell(props: { kind?: string; children?: ComponentChildren }): JSX.Element {
  return (
    <span role="gridcell" class={props.kind ?? 'rest'}>
      {props.children}
    </span>
  );
}

export const PAGE_ROWS = 100;

/** The parameters that ask for the page with this row on it. */
export const pageOf = (index: number): { from: number; limit: number } => ({
  from: index - (index % PAGE_ROWS),
  limit: PAGE_ROWS,
});

export const failedRow = (error: string | undefined): ListRow | undefined =>
  error ? { cells: <Cell kind="rest alert">{error}</Cell> } : undefined;
