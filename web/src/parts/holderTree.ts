// The answer of `holders`, as a tree in which each branch is exactly its children.
import type { Holder, Holders } from '../answers';
import { counted } from '../format';
import { type Branch, branchesOf, type Described, rootOf } from './branches';

const sum = (holders: Holder[]): number => holders.reduce((all, each) => all + each.retained, 0);

const remainder = (label: string, retained: number): Holder => ({
  label,
  retained,
  shallow: retained,
  count: 0,
  rest: true,
});

function withRemainders(holder: Holder): Holder {
  const children = (holder.children ?? []).map(withRemainders);
  const unshown = holder.retained - holder.shallow - sum(children);
  if (!children.length) return holder;
  return {
    ...holder,
    children: [
      ...children,
      {
        ...remainder(holder.count > 1 ? '(themselves)' : '(itself)', holder.shallow),
        id: holder.id,
      },
      remainder('(not in this report)', unshown),
    ],
  };
}

const describe = (holder: Holder): Described => ({
  lead: holder.via,
  name: holder.label ?? holder.class ?? '',
  value: holder.retained,
  detail: holder.count ? counted(holder.count, holder.rest ? 'smaller holder' : 'object') : '',
  id: holder.id,
  isRest: holder.rest,
});

const trees = new WeakMap<Holders, Branch>();

export function holderTree(answer: Holders): Branch {
  const known = trees.get(answer);
  if (known) return known;
  const { holders, bytes, outside_objects: outside = 0 } = answer;
  const parts = [
    ...holders.map(withRemainders),
    remainder('(native memory, in no object)', outside),
    remainder('(not in this report)', bytes - outside - sum(holders)),
  ];
  const tree = rootOf('All reachable memory', branchesOf(parts, describe), bytes);
  trees.set(answer, tree);
  return tree;
}
