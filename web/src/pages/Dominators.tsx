// The dominator tree as one long list. The address has the rows that are open, each by its indexes
// from the top, such as `0.2`.
import type { JSX } from 'preact';
import type { Ranked } from '../answers';
import { type Outcome, type Peek, usePeek } from '../data';
import { size } from '../format';
import { failedRow, type ListRow, LongList } from '../parts/LongList';
import { ObjectName } from '../parts/Names';
import {
  peekRanked,
  peekRanking,
  RankedCells,
  RankedHeading,
  rankedLength,
  rowsThatFit,
} from '../parts/Ranking';
import { Empty, Loaded } from '../parts/Status';
import { adjust } from '../route';

/** An object whose children are in the list. */
interface Opened {
  id?: string;
  at: number[];
  /** Of all that are below it. */
  rows: number;
  opened: Opened[];
}

function openFrom(peek: Peek, id: string | undefined, at: number[], paths: number[][]): Opened {
  // One row stands for children that have not come, and says why.
  const { result } = peekRanking(peek, { arg: id });
  const count = result ? rankedLength(result) : 1;
  const indexes = [...new Set(paths.map((path) => path[at.length] ?? -1))].filter(
    (i) => i >= 0 && i < count,
  );
  const opened = indexes
    .sort((a, b) => a - b)
    .flatMap((index) => {
      const child = peekRanked(peek, { arg: id }, index).result;
      const below = paths.filter((path) => path[at.length] === index);
      return child ? [openFrom(peek, child.id, [...at, index], below)] : [];
    });
  return { id, at, opened, rows: opened.reduce((rows, child) => rows + child.rows, count) };
}

interface Located {
  parent: Opened;
  parentRow: number;
  index: number;
  isOpen: boolean;
}

/** `row` counts from the parent's first child. */
function locate(parent: Opened, row: number, parentRow = -1): Located {
  let passed = 0;
  for (const child of parent.opened) {
    const own = (child.at.at(-1) ?? 0) + passed;
    if (row < own) break;
    if (row === own) return { parent, parentRow, index: row - passed, isOpen: true };
    if (row <= own + child.rows) return locate(child, row - own - 1, parentRow + 1 + own);
    passed += child.rows;
  }
  return { parent, parentRow, index: row - passed, isOpen: false };
}

const canOpen = (object: Ranked | undefined): boolean =>
  !!object && object.retained > object.shallow;

export function Dominators({ id, open = '' }: { id?: string; open?: string }): JSX.Element {
  const peek = usePeek();
  const paths = open.split('-').filter(Boolean);
  const top = openFrom(
    peek,
    id,
    [],
    paths.map((path) => path.split('.').map(Number)),
  );
  const depth = Math.max(1, ...paths.map((path) => path.split('.').length));
  const objectAt = (found: Located, peek: Peek): Outcome<Ranked> =>
    peekRanked(peek, { arg: found.parent.id }, found.index);

  // Only the deepest of a chain is named, since it implies those above it.
  function toggle({ parent, index, isOpen }: Located): void {
    const own = [...parent.at, index].join('.');
    const others = paths.filter(
      (path) => !`${path}.`.startsWith(`${own}.`) && !own.startsWith(`${path}.`),
    );
    adjust({ open: [...others, isOpen ? parent.at.join('.') : own].filter(Boolean).join('-') });
  }

  function row(index: number, peek: Peek): ListRow | undefined {
    const found = locate(top, index);
    const { result: object, error } = objectAt(found, peek);
    if (!object) return failedRow(error);
    const level = found.parent.at.length;
    const lead = (
      <span
        class="twisty"
        style={{ marginLeft: `calc(${level} * min(14px, 35% / ${depth}))` }}
        onClick={() => canOpen(object) && toggle(found)}
      />
    );
    return {
      cells: <RankedCells row={object} lead={lead} />,
      level: level + 1,
      expanded: canOpen(object) ? found.isOpen : undefined,
    };
  }

  function onKey(key: string, index: number): number | undefined {
    const found = locate(top, index);
    if (key !== 'ArrowRight' && key !== 'ArrowLeft') return undefined;
    if (key === 'ArrowLeft' && !found.isOpen) return Math.max(found.parentRow, 0);
    if (key === 'ArrowRight' && found.isOpen) return Math.min(index + 1, top.rows - 1);
    if (canOpen(objectAt(found, peek).result)) toggle(found);
    return index;
  }

  return (
    <Loaded outcome={peekRanking(peek, { arg: id })}>
      {({ parent }) => (
        <>
          <h1>
            {parent ? (
              <span>
                What <ObjectName object={parent} /> keeps alive: {size(parent.retained)}
              </span>
            ) : (
              'Dominator tree'
            )}
          </h1>
          <p class="facts">
            Under each object are those that would be freed with it. The arrow keys move and open.
          </p>
          {top.rows ? (
            <LongList
              label="Dominator tree"
              name="tree"
              role="treegrid"
              length={top.rows}
              mostRows={rowsThatFit(150)}
              heading={<RankedHeading />}
              {...{ row, onKey }}
            />
          ) : (
            <Empty>It keeps only itself alive.</Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
