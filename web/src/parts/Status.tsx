// What stands in an answer's place while it is missing, and what must be said beside it.
import { type ComponentChildren, createContext, type JSX } from 'preact';
import type { Answer } from '../answers';
import { type Outcome, retry, useOutage } from '../data';
import { href } from '../route';

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

/** A message that ends with near matches has a link to each. */
export function NearMatches({ message }: { message: string }): JSX.Element {
  const [, lead, list] =
    /^(.*(?:no class matches|no object has).*(?:near matches:|mean the object) )(.*?)\??$/s.exec(
      message,
    ) ?? [];
  if (!list) return <>{message}</>;
  return (
    <>
      {lead}
      {list.split(', ').map((match, i) => (
        <>
          {i > 0 && ', '}
          <a href={href('search', { for: match.replace(/^((?:0x|@)\w+) .*/s, '$1') })}>{match}</a>
        </>
      ))}
    </>
  );
}

export function Failure({ error }: { error: string }): JSX.Element {
  return (
    <p class="notice alert" role="alert">
      <NearMatches message={error} />
    </p>
  );
}

export function Outage(): JSX.Element | null {
  const error = useOutage();
  return error ? (
    <p class="notice alert outage" role="alert">
      This page is not whole: {error}{' '}
      <button class="button" onClick={retry}>
        Try again
      </button>
    </p>
  ) : null;
}

/** The answer that is being drawn, so that a cut anywhere in it can ask for more. */
export const OutcomeContext = createContext<Outcome<unknown>>({});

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
    <OutcomeContext.Provider value={props.outcome}>
      {!props.quiet && result.warnings?.map((warning) => <p class="notice">{warning}</p>)}
      {props.children(result)}
      {result.shortened && !props.quiet && (
        <p class="note">
          Lists here were shortened to keep the report small. The commands give all.
        </p>
      )}
    </OutcomeContext.Provider>
  );
}
