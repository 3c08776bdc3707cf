// What stands in an answer's place while it is missing, and what must be said beside it.
import type { ComponentChildren, JSX } from 'preact';
import type { Answer } from '../answers';
import type { Outcome } from '../data';
import { counted } from '../format';

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Failure({ error }: { error: string }): JSX.Element {
  return (
    <p class="notice alert" role="alert">
      {error}
    </p>
  );
}

interface LoadedProps<Result> {
  outcome: Outcome<Result>;
  /** Another answer on the page gives the same warnings. */
  quiet?: boolean;
  children: (result: Result) => ComponentChildren;
}

export function Loaded<Result extends Answer>(props: LoadedProps<Result>): JSX.Element {
  const { result, error } = props.outcome;
  if (error) return <Failure error={error} />;
  if (!result)
    return (
      <p class="empty waiting" role="status">
        Working it out…
      </p>
    );
  return (
    <>
      {!props.quiet && result.warnings?.map((warning) => <p class="notice">{warning}</p>)}
      {props.children(result)}
      {result.shortened && (
        <p class="note">
          Lists here were shortened to keep the report small. The commands give all.
        </p>
      )}
    </>
  );
}

export function Omitted({ of, noun }: { of: Answer; noun: string }): JSX.Element | null {
  const rows = of.omitted?.rows;
  const plural = noun.endsWith('s') ? `${noun}es` : `${noun}s`;
  return rows ? (
    <p class="note">{counted(rows, `smaller ${noun} is`, `smaller ${plural} are`)} not shown.</p>
  ) : null;
}
