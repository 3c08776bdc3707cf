// The references and objects that the reader has ticked, to see what letting go of them would free.
import type { JSX } from 'preact';
import type { Named, Step } from '../answers';
import { embedded } from '../data';
import { shortName } from '../format';
import { adjust, useParameters } from '../route';

export interface Ticked {
  /** An argument of `holdfast frees`. */
  what: string;
  label: string;
}

export const objectLabel = (object: Named): string =>
  `${shortName(object.label ?? object.class ?? '')} ${object.id}`;

export const referenceLabel = (from: Named | undefined, { variable, via }: Step): string =>
  [variable ?? via, from && `of ${objectLabel(from)}`].filter(Boolean).join(' ');

export function useTicked(): Ticked[] {
  const { ticked = '' } = useParameters();
  return ticked
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [what = '', label = what] = line.split('\t');
      return { what, label };
    });
}

export function setTicked(all: Ticked[]): void {
  const lines = all.map(({ what, label }) => `${what}\t${label.replace(/\s/g, ' ').slice(0, 80)}`);
  adjust({ ticked: lines.join('\n') });
}

/** With nothing to let go of, it only takes up its room. */
export function Tick({
  what,
  label,
}: {
  what?: string | false | null;
  label: string;
}): JSX.Element | null {
  const all = useTicked();
  if (!embedded.explorer) return null;
  if (!what) return <span class="tick" />;
  const others = all.filter((each) => each.what !== what);
  const isTicked = others.length < all.length;
  return (
    <input
      type="checkbox"
      class="tick"
      aria-label={`Let go of ${label}`}
      title="What would letting go of this free?"
      checked={isTicked}
      onChange={() => setTicked(isTicked ? others : [...all, { what, label }])}
    />
  );
}
