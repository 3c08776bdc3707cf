// The one way to draw an answer's list, so that no page can pass over a cut in it. A list may be cut
// by the page, by the command's limit, or to make a report small.
import type { ComponentChildren, JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { embedded, GROWTH_FACTOR } from '../data';
import { count, plural } from '../format';
import { adjust, useParameters } from '../route';
import { OutcomeContext } from './Status';

export interface List<Row> {
  rows: Row[];
  /** How many more the answer says there are. */
  omitted: number;
  /** There are more, but nobody has counted them. */
  hasMore?: boolean;
  /** Asking with a higher limit gives no more of it. */
  isFixed?: boolean;
}

type ListsOf<Owner> = {
  [Key in keyof Owner]-?: NonNullable<Owner[Key]> extends unknown[] ? Key : never;
}[keyof Owner] &
  string;

type RowOf<Rows> = NonNullable<Rows> extends (infer Row)[] ? Row : never;

/** A list with what its owner says of it. The plain `omitted` is about the `main` one. */
export function listOf<Owner extends object, Key extends ListsOf<Owner>>(
  owner: Owner,
  key: Key,
  kind?: 'main' | 'fixed',
): List<RowOf<Owner[Key]>> {
  const notes = owner as Record<string, { rows?: number } | undefined>;
  return {
    rows: (owner[key] ?? []) as RowOf<Owner[Key]>[],
    omitted: (notes[`omitted_${key}`]?.rows ?? 0) + ((kind === 'main' && notes.omitted?.rows) || 0),
    hasMore: !!notes[`more_${key}`],
    isFixed: kind === 'fixed',
  };
}

export const wholeList = <Row,>(rows: Row[]): List<Row> => ({ rows, omitted: 0 });

export const lengthOf = (list: List<unknown>): number => list.rows.length + list.omitted;

interface CutProps {
  list: List<unknown>;
  noun: string;
  /** How many of its rows are drawn, if not all; and how to draw more. */
  shown?: number;
  showMore?: () => void;
  detail?: string;
}

export function Cut(props: CutProps): JSX.Element | null {
  const { list, noun, shown = list.rows.length } = props;
  const { extend, isExtending } = useContext(OutcomeContext);
  const isLocal = shown < list.rows.length;
  const left = lengthOf(list) - Math.min(shown, list.rows.length);
  if (!left && !list.hasMore) return null;
  const canAsk = !isLocal && extend && !list.isFixed;
  function more(): void {
    props.showMore?.();
    if (canAsk) extend(list.rows.length);
  }
  return (
    <p class="cut">
      {list.hasMore ? 'There are more' : `${count(left)} more`}{' '}
      {left === 1 && !list.hasMore ? noun : plural(noun)}
      {props.detail}
      {isLocal || canAsk ? (
        <button class="button" disabled={!isLocal && isExtending} onClick={more}>
          Show more
        </button>
      ) : embedded.explorer ? (
        list.isFixed || ', which the command gives with --limit 0'
      ) : (
        ', not in this report'
      )}
    </p>
  );
}

interface ListedProps<Row> extends Pick<CutProps, 'noun' | 'detail'> {
  list: List<Row>;
  /** How many to draw at first, and what the address calls that. */
  first?: [number, string];
  children: (rows: Row[]) => ComponentChildren;
}

export function Listed<Row>({ first, children, ...cut }: ListedProps<Row>): JSX.Element {
  const parameter = `rows.${first?.[1]}`;
  const shown = Number(useParameters()[parameter]) || (first?.[0] ?? Infinity);
  const showMore = (): void =>
    first && adjust({ [parameter]: Math.min(shown, cut.list.rows.length) * GROWTH_FACTOR });
  return (
    <>
      {children(cut.list.rows.slice(0, shown))}
      <Cut {...cut} shown={shown} showMore={showMore} />
    </>
  );
}
