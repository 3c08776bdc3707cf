import type { ComponentChildren, JSX } from 'preact';
import { useIsOnPaper } from '../paper';
import { useToggle } from '../route';

interface FoldProps {
  /** What the address calls it. */
  name: string;
  summary: ComponentChildren;
  startsOpen?: boolean;
  /** One row of a long list. Any other fold is open on paper. */
  isRow?: boolean;
  children: ComponentChildren;
}

export function Fold({ name, summary, startsOpen, isRow, children }: FoldProps): JSX.Element {
  const [isChosen, choose] = useToggle(name, startsOpen);
  const isOpen = (useIsOnPaper() && !isRow) || isChosen;
  function toggle(event: MouseEvent): void {
    if ((event.target as Element).closest('a, input')) return;
    event.preventDefault();
    choose(!isChosen);
  }
  return (
    <details class={isRow ? 'fold' : ''} open={isOpen}>
      <summary onClick={toggle}>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
